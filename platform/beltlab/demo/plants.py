"""The demo's six plants, and what their cameras and labs see."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from beltlab.products.limits import Limit
from estimators.simulation import faces
from estimators.simulation.film import FIELD_MM, film_frame
from estimators.simulation.rubble import Load, Look, rubble_frame, sieve
from estimators.values.arrays import Image

SIEVES_MM = (2, 4, 5.6, 8, 11.2, 16, 22.4, 31.5, 45)
RUBBLE_MM_PER_PX = 0.6


@dataclass(frozen=True)
class DemoPhoto:
    image: Image
    test: Callable[[], list[str]]
    """What the lab finds this time, as rows of its file without the sample's code."""


Camera = Callable[[np.random.Generator, float], DemoPhoto]
"""Takes a picture at a point of the history, which runs from 0 to 1."""


@dataclass(frozen=True)
class DemoPlant:
    name: str
    time_zone: str
    stream: str
    material: str
    quantity: str
    lab_header: str
    camera: Camera
    setup: dict[str, Any] = field(default_factory=dict)
    product: tuple[str, list[Limit]] | None = None
    frames_a_batch: int = 4
    trains_itself: bool = True


def _film(rubber: float) -> Camera:
    def camera(rng: np.random.Generator, when: float) -> DemoPhoto:
        frame = film_frame(rng, (300, 400), int(rng.integers(3, 15)), rubber)
        return DemoPhoto(frame.image, lambda: [f"{frame.mass_g + rng.normal(0, 0.05):.2f}"])

    return camera


def _rubble(d63_mm: float, look: Look) -> Camera:
    def camera(rng: np.random.Generator, when: float) -> DemoPhoto:
        crusher_gap = np.exp(0.25 * np.sin(9 * when) + rng.normal(0, 0.15))
        load = Load(d63_mm * crusher_gap, rng.uniform(1.6, 2), 45, rng.uniform(5, 7), (0.7, 0.8))
        frame = rubble_frame(rng, (448, 576), RUBBLE_MM_PER_PX, load, look)
        passing = np.array(sieve([frame], SIEVES_MM))

        def test() -> list[str]:
            weighed = np.diff(passing, prepend=0, append=100).clip(0) * rng.lognormal(0, 0.03, 10)
            found = 100 * np.cumsum(weighed)[:-1] / weighed.sum()
            return [f"{size},{pct:.1f}" for size, pct in zip(SIEVES_MM, found, strict=True)]

        return DemoPhoto(frame.image, test)

    return camera


def _copper(low_pct: float, high_pct: float, lamp_ages: bool) -> Camera:
    def camera(rng: np.random.Generator, when: float) -> DemoPhoto:
        copper_pct = rng.uniform(low_pct, high_pct)
        defect = str(rng.choice(faces.DEFECTS)) if rng.random() < 0.15 else None
        reddening = 0.015 * min(max(when - 0.55, 0) / 0.1, 1) if lamp_ages else 0
        red, green, blue = rng.normal(1, 0.01) * np.array([1 + reddening, 1, 1 - reddening / 2])
        image = faces.cut_face(rng, copper_pct, defect, (red, green, blue))
        return DemoPhoto(image, lambda: [f"{copper_pct + rng.normal(0, 0.1):.2f}"])

    return camera


_FILM = DemoPlant(
    "Film West",
    "Europe/Madrid",
    "Shredder belt",
    "Plastic film",
    "mass",
    "mass_g",
    _film(0.12),
    {"mm_per_px": FIELD_MM / 400, "belt_speed_m_s": 1.2},
)
_RUBBLE = DemoPlant(
    "Rubble North",
    "Europe/Berlin",
    "Crusher belt",
    "Demolition rubble",
    "psd",
    "sieve_mm,passing_pct",
    _rubble(16, Look()),
    {"mm_per_px": RUBBLE_MM_PER_PX, "sieves_mm": SIEVES_MM},
    ("Crushed 0/45", [Limit(4, 2, 25), Limit(8, 10, 50), Limit(16, 35, 90), Limit(45, 90, 100)]),
)
_COPPER = DemoPlant(
    "Copper East",
    "Asia/Shanghai",
    "Furnace cabinet",
    "Copper scrap",
    "copper",
    "copper_pct",
    _copper(86, 99, lamp_ages=False),
    {"roi": faces.FACE, "card": faces.CARD},
    ("Secondary copper", [Limit(None, 87, 100)]),
    frames_a_batch=1,
)
PLANTS = (
    _FILM,
    replace(_FILM, name="Film South", time_zone="America/Sao_Paulo", camera=_film(0.2)),
    _RUBBLE,
    replace(
        _RUBBLE,
        name="Rubble Coast",
        time_zone="Australia/Sydney",
        camera=_rubble(20, Look(palette="granite", dust=0.3, wear=0.8)),
    ),
    _COPPER,
    # The plant that drifts: its lamp reddens with age, and it uses no grey card.
    replace(
        _COPPER,
        name="Copper Lakes",
        time_zone="America/Chicago",
        camera=_copper(75, 92, lamp_ages=True),
        setup={"roi": faces.FACE},
        product=("Red brass", [Limit(None, 74, 92)]),
        trains_itself=False,
    ),
)
