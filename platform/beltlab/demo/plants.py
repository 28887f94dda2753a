"""The demo's six plants."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from beltlab.demo import cameras
from beltlab.products.limits import Limit
from estimators.copper.quantity import COPPER
from estimators.mass.quantity import MASS
from estimators.psd.quantity import PSD
from estimators.simulation import faces
from estimators.simulation.film import FIELD_MM
from estimators.simulation.rubble import SceneStyle


class DemoProduct(NamedTuple):
    name: str
    limits: list[Limit]


@dataclass(frozen=True, kw_only=True)
class DemoPlant:
    """A plant with one stream."""

    name: str
    time_zone: str
    stream: str
    material: str
    quantity: str
    lab_header: str
    """The columns of its lab's files, after the sample's code."""
    camera: cameras.DemoCamera
    setup: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `create_stream`."""
    product: DemoProduct | None = None
    frames_a_batch: int = 4
    trains_itself: bool = True


_FILM_WEST = DemoPlant(
    name="Film West",
    time_zone="Europe/Madrid",
    stream="Shredder belt",
    material="Plastic film",
    quantity=MASS.name,
    lab_header="mass_g",
    camera=cameras.film_camera(rubber=0.12),
    setup={"mm_per_px": FIELD_MM / cameras.FILM_SHAPE_PX[1], "belt_speed_m_s": 1.2},
)
_FILM_SOUTH = replace(
    _FILM_WEST,
    name="Film South",
    time_zone="America/Sao_Paulo",
    camera=cameras.film_camera(rubber=0.2),
)
_RUBBLE_NORTH = DemoPlant(
    name="Rubble North",
    time_zone="Europe/Berlin",
    stream="Crusher belt",
    material="Demolition rubble",
    quantity=PSD.name,
    lab_header="sieve_mm,passing_pct",
    camera=cameras.rubble_camera(16, SceneStyle()),
    setup={"mm_per_px": cameras.RUBBLE_MM_PER_PX, "sieves_mm": cameras.SIEVES_MM},
    product=DemoProduct(
        "Crushed 0/45", [Limit(4, 2, 25), Limit(8, 10, 50), Limit(16, 35, 90), Limit(45, 90, 100)]
    ),
)
_RUBBLE_COAST = replace(
    _RUBBLE_NORTH,
    name="Rubble Coast",
    time_zone="Australia/Sydney",
    camera=cameras.rubble_camera(20, SceneStyle(palette="granite", dust=0.3, wear=0.8)),
)
_COPPER_EAST = DemoPlant(
    name="Copper East",
    time_zone="Asia/Shanghai",
    stream="Furnace cabinet",
    material="Copper scrap",
    quantity=COPPER.name,
    lab_header="copper_pct",
    camera=cameras.copper_camera(86, 99, lamp_ages=False),
    setup={"roi": faces.FACE, "card": faces.CARD},
    product=DemoProduct("Secondary copper", [Limit(None, 87, 100)]),
    frames_a_batch=1,
)
# The plant that drifts: its lamp reddens with age, and it uses no grey card.
_COPPER_LAKES = replace(
    _COPPER_EAST,
    name="Copper Lakes",
    time_zone="America/Chicago",
    camera=cameras.copper_camera(75, 92, lamp_ages=True),
    setup={"roi": faces.FACE},
    product=DemoProduct("Red brass", [Limit(None, 74, 92)]),
    trains_itself=False,
)

PLANTS = (_FILM_WEST, _FILM_SOUTH, _RUBBLE_NORTH, _RUBBLE_COAST, _COPPER_EAST, _COPPER_LAKES)
"""A plant's position seeds its photos."""
