"""The keywords of `estimate` and `train`, and the checks that argparse makes for the commands."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike, fsdecode
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from estimators.errors import BadInput
from estimators.imaging.marked import KnownObject, Rectangle

if TYPE_CHECKING:
    from beltlab.library.trained_models import TrainedModel

AnyPath: TypeAlias = str | PathLike[str]
Pixels: TypeAlias = NDArray[Any] | PIL.Image.Image
AnyImage: TypeAlias = AnyPath | Pixels
Numbers: TypeAlias = str | Sequence[float | Sequence[float]] | NDArray[Any]
"""As the command line spells them, or the same numbers in that order, with points as pairs."""


class CameraOptions(TypedDict, total=False):
    """How the camera saw the material. `mm_per_px` is among each function's own parameters."""

    mm_per_px_along: float | None
    roi: Numbers | None
    polygon: Numbers | None
    rectangle: Numbers | Rectangle | None
    ball: Numbers | None
    ruler: Numbers | None
    known_objects: str | Sequence[KnownObject] | None
    """Several balls or rulers, as a labels file spells them."""
    objects_removed: bool
    card: Numbers | None
    bit_depth: int | None
    sieves: Numbers | None
    dark: AnyImage | None
    flat: AnyImage | None
    sam: bool


class EstimateOptions(CameraOptions, total=False):
    by_sample: bool
    overlays: AnyPath | None
    masks: AnyPath | None
    stones: AnyPath | None
    reference: AnyImage | None
    reference_pct: float | None
    target: str | None


class EstimateKeywords(EstimateOptions, total=False):
    model: "AnyPath | TrainedModel | None"
    mm_per_px: float | None


def check_keywords(given: Mapping[str, object], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise BadInput(f"There is no option '{name}'. See docs/python.md for those there are.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise BadInput(f"{name} cannot be {_in_short(value)}. Choose from {', '.join(choices)}.")


def as_path(name: str, value: object) -> Path:
    # An empty text, such as a table's empty cell, would stand for the current folder.
    if not isinstance(value, str | PathLike) or not fsdecode(value) or "\0" in fsdecode(value):
        raise BadInput(f"{name} must be a path, not {_in_short(value)}.")
    return Path(fsdecode(value))


def optional_path(name: str, value: object) -> Path | None:
    if value is None:
        return None
    return as_path(name, value)


def optional_text(name: str, value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        raise BadInput(f"{name} must be text, not {_in_short(value)}.")
    return value


def optional_number(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real):
        raise BadInput(f"{name} must be a number, not {_in_short(value)}.")
    return _as_written(value)


def optional_whole_number(name: str, value: object, least: int | None = None) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise BadInput(f"{name} must be a whole number, not {_in_short(value)}.")
    if least is not None and int(value) < least:
        raise BadInput(f"{name} must be {least} or more.")
    return int(value)


def spelt(numbers: object) -> str:
    """Write numbers as the command line takes them, so that the same parsers check both."""
    if isinstance(numbers, str):
        return numbers
    if isinstance(numbers, Real):
        return repr(_as_written(numbers)).removesuffix(".0")
    if isinstance(numbers, Iterable):
        return ",".join(spelt(part) for part in numbers)
    raise BadInput(f"It must be numbers, not {_in_short(numbers)}.")


def _as_written(number: Real) -> float:
    """Give a float32's 5.6 as 5.6, where `float` would make a sieve of 5.5999999."""
    if isinstance(number, np.floating):
        return float(str(number))
    return float(number)


def _in_short(value: object) -> str:
    if value is None or isinstance(value, str | Real):
        return repr(value)[:60]
    return f"a value of type {type(value).__name__}"
