"""Starting points for products, from secondary sources. They are not the standards themselves."""

from collections.abc import Sequence

from beltlab.products.limits import Limit
from estimators.copper.quantity import COPPER
from estimators.psd.quantity import PSD
from estimators.quantity import Quantity


def _envelope(sieves_mm: Sequence[float], *bands: tuple[float, float]) -> list[Limit]:
    return [Limit(sieve, *band) for sieve, band in zip(sieves_mm, bands, strict=True)]


_BASE_COURSE = (5, 35), (9, 40), (16, 47), (22, 60), (35, 68), (55, 85), (90, 99), (100, 100)
_STONE_57 = (0, 5), (0, 10), (25, 60), (95, 100), (100, 100)
GRADES = {
    "ISRI Birch/Cliff": Limit(None, 94, 100),
    "CW614N, CW617N": Limit(None, 57, 59),
    "HPb59-1": Limit(None, 57, 60),
    "H62": Limit(None, 60.5, 63.5),
}
PRESETS: dict[str, tuple[list[Limit], str]] = {
    "Base course 0/45": (
        _envelope((0.5, 1, 2, 5.6, 11.2, 22.4, 45, 63), *_BASE_COURSE),
        "A German table of 2009 for unbound base course; the two coarsest sieves are unconfirmed",
    ),
    "Base course 0/32": (
        _envelope((0.5, 1, 2, 4, 8, 16, 31.5, 45), *_BASE_COURSE),
        "A German table of 2009 for unbound base course; the sieves are unconfirmed",
    ),
    "Size 57 stone": (
        _envelope((2.36, 4.75, 12.5, 25, 37.5), *_STONE_57),
        "ASTM size 57, from a secondary source",
    ),
    **{name: ([limit], f"{name}, from a secondary source") for name, limit in GRADES.items()},
}
"""Each product's limits, and where they come from."""


def quantity_of_preset(limits: Sequence[Limit]) -> Quantity:
    """Tell which quantity one of `PRESETS` limits."""
    if limits[0].sieve_mm:
        return PSD
    return COPPER
