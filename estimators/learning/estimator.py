"""The functions through which one quantity is measured and learnt."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from estimators.imaging.camera import Setup
from estimators.imaging.overlay import Overlay
from estimators.learning.models import Example, Method, Model
from estimators.learning.reference import ReferenceMethod
from estimators.reports.content import ReportPart
from estimators.values.arrays import Image
from estimators.values.features import Features


def _accept_any_frame(frame: Features, method: Method) -> None:
    return None


def _no_traits(frame: Features) -> dict[str, float]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Estimator:
    """Each quantity's `estimator.py` has one, as `ESTIMATOR`. `Any` is its own features."""

    measure: Callable[[Image, Setup], Features]
    """Reduce an image to features. Raises `Refusal` for a picture that no model could judge."""
    fit: Callable[[Sequence[Example], Method], Model]
    features_type: type[Features]
    stored_type: type[Features] | None = None
    """What opens its stored features, if `measure` does not always give a `features_type`."""
    model_type: type[Model]
    check_frame: Callable[[Any, Method], None] = _accept_any_frame
    """Raises `Refusal` for a frame that this method must not learn from."""
    image_traits: Callable[[Any], dict[str, float]] = _no_traits
    """Give the logarithms of a few traits of a frame, by which a changed camera is noticed."""
    overlay: Callable[[Image, Setup], Overlay] | None = None
    """Show what it sees in a region that has been corrected and cut out."""
    untrained: Model | None = None
    """The model that works before any lab result has arrived."""
    paper_report: (
        Callable[[Sequence[Example], Sequence[bool], int], Iterable[ReportPart]] | None
    ) = None
    """Repeat the published evaluation, from the examples, which are defective, and a seed."""
    reference: ReferenceMethod | None = None
    """For a content whose cabinet a reference piece can check."""
