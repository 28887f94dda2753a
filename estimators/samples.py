"""What becomes of a sample when some of its frames are refused."""

from collections.abc import Callable, Sequence

from estimators.errors import Refusal
from estimators.features import Features
from estimators.models import AmountModel, Method, Model
from estimators.quantities import Estimator
from estimators.results import Amount, Grading

Pending = Callable[[], Features]
"""Gives a frame's features, or raises the `Refusal` that measuring it met."""


def estimate_sample(
    model: Model, frames: Sequence[Pending], adds_up: bool = False
) -> Amount | Grading:
    def check(frame: Features) -> object:
        return len(frames) > 1 and model.estimate([frame])

    return model.estimate(_usable(frames, check, adds_up and _is_summed(type(model))), adds_up)


def learnable_frames(
    estimator: Estimator, method: Method, frames: Sequence[Pending], adds_up: bool
) -> list[Features]:
    def check(frame: Features) -> None:
        estimator.check_frame(frame, method)

    return _usable(frames, check, adds_up and _is_summed(estimator.model_type))


def _is_summed(kind: type[Model]) -> bool:
    return issubclass(kind, AmountModel) and kind.EXTENSIVE


def _usable(
    frames: Sequence[Pending], check: Callable[[Features], object], needs_all: bool
) -> list[Features]:
    """A curve or a content can do without a frame. A total cannot: it would just read low."""
    usable, refusals = [], []
    for pending in frames:
        try:
            check(frame := pending())
            usable.append(frame)
        except Refusal as refusal:
            refusals.append(refusal)
    if not usable:
        raise refusals[0]
    if refusals and needs_all:
        raise Refusal(f"{len(refusals)} of its {len(frames)} frames refused: {refusals[0]}")
    return usable
