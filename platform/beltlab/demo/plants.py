"""The demo's six plants."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, NamedTuple

from beltlab.demo import cameras
from beltlab.demo.stories import MINUTE, Recurring, Story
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
    largest_mm: float | None = None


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
    seed: int
    story: Story
    setup: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `create_stream`."""
    product: DemoProduct | None = None
    frames_a_batch: int = 2
    samples_a_week: int = 7
    """Both in its past weeks."""
    trained_after_weeks: int = 3
    trains_itself: bool = False


_BELT_SAMPLES = Recurring(starts=-100 * MINUTE, every=120 * MINUTE)
_STOCKPILES = Recurring(starts=timedelta(hours=-8), every=timedelta(hours=12))
_MELTS = Story(
    samples=Recurring(starts=-34 * MINUTE, every=90 * MINUTE),
    batches=Recurring(starts=-4 * MINUTE, every=30 * MINUTE),
)

_FILM_WEST = DemoPlant(
    name="Film West",
    time_zone="Europe/Madrid",
    stream="Shredder belt",
    material="Plastic film",
    quantity=MASS.name,
    lab_header="mass_g",
    camera=cameras.film_camera(rubber=0.12),
    seed=0,
    story=Story(
        samples=_BELT_SAMPLES,
        stops=Recurring(starts=-20 * MINUTE, every=160 * MINUTE, lasts=7 * MINUTE),
    ),
    trains_itself=True,
    setup={"mm_per_px": FIELD_MM / cameras.FILM_SHAPE_PX[1], "belt_speed_m_s": 1.2},
)
# Its shredder keeps jamming, and has just done so again.
_FILM_SOUTH = replace(
    _FILM_WEST,
    name="Film South",
    time_zone="America/Sao_Paulo",
    camera=cameras.film_camera(rubber=0.2),
    seed=1,
    story=Story(
        samples=_BELT_SAMPLES,
        stops=Recurring(starts=-6 * MINUTE, every=40 * MINUTE, lasts=9 * MINUTE),
    ),
    trains_itself=False,
)
# Its crusher's gap works loose, so the product drifts to its limit until the gap is set again.
_RUBBLE_NORTH = DemoPlant(
    name="Rubble North",
    time_zone="Europe/Berlin",
    stream="Crusher belt",
    material="Demolition rubble",
    quantity=PSD.name,
    lab_header="sieve_mm,passing_pct",
    camera=cameras.rubble_camera(16, SceneStyle()),
    seed=2,
    story=Story(
        samples=_BELT_SAMPLES,
        batches=_STOCKPILES,
        stops=Recurring(starts=-56 * MINUTE, every=240 * MINUTE, lasts=8 * MINUTE),
        drifts=Recurring(starts=-50 * MINUTE, every=120 * MINUTE, lasts=64 * MINUTE),
    ),
    setup={"mm_per_px": cameras.RUBBLE_MM_PER_PX, "sieves_mm": cameras.SIEVES_MM},
    product=DemoProduct(
        "Crushed 0/45",
        [Limit(4, 2, 25), Limit(8, 10, 50), Limit(16, 40, 90), Limit(45, 85, 100)],
        largest_mm=63,
    ),
)
# Its screen has a hole, through which a lump falls now and then.
_RUBBLE_COAST = replace(
    _RUBBLE_NORTH,
    name="Rubble Coast",
    time_zone="Australia/Sydney",
    camera=cameras.rubble_camera(15, SceneStyle(palette="granite", dust=0.3, wear=0.8)),
    seed=3,
    story=Story(
        samples=_BELT_SAMPLES,
        batches=_STOCKPILES,
        stops=Recurring(starts=-14 * MINUTE, every=192 * MINUTE, lasts=6 * MINUTE),
        lumps=Recurring(starts=2 * MINUTE, every=24 * MINUTE),
    ),
)
_COPPER_EAST = DemoPlant(
    name="Copper East",
    time_zone="Asia/Shanghai",
    stream="Furnace cabinet",
    material="Copper scrap",
    quantity=COPPER.name,
    lab_header="copper_pct",
    camera=cameras.copper_camera(89, 99, lamp_ages=False),
    seed=4,
    story=_MELTS,
    trains_itself=True,
    setup={"roi": faces.FACE, "card": faces.CARD},
    product=DemoProduct("Secondary copper", [Limit(None, 87, 100)]),
    frames_a_batch=1,
)
# It drifts from the lab: its lamp reddens with age, and it uses no grey card.
_COPPER_LAKES = replace(
    _COPPER_EAST,
    name="Copper Lakes",
    time_zone="America/Chicago",
    camera=cameras.copper_camera(76, 89, lamp_ages=True),
    seed=5,
    samples_a_week=14,
    trained_after_weeks=2,
    setup={"roi": faces.FACE},
    product=DemoProduct("Red brass", [Limit(None, 74, 92)]),
    trains_itself=False,
)

PLANTS = (_FILM_WEST, _FILM_SOUTH, _RUBBLE_NORTH, _RUBBLE_COAST, _COPPER_EAST, _COPPER_LAKES)
