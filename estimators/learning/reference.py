"""What an estimator offers so that a reference piece, of known content, can check its cabinet."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from estimators.errors import Refusal
from estimators.values.features import Features


class CabinetState(StrEnum):
    FINE = "fine"
    """The piece looks as it should, within the noise of a photo."""
    CORRECTED = "corrected"
    OUT_OF_ORDER = "out_of_order"
    """Later frames are refused."""
    UNJUDGED = "unjudged"
    """No model knows how the piece should look. Later frames are not corrected."""


@dataclass(frozen=True)
class CabinetFinding:
    """What a model makes of one photo of the piece."""

    state: CabinetState
    reason: str = ""
    """The cause and the way out, if the cabinet is out of order or unjudged."""
    reading_pct: float | None = None
    """What the piece reads without a correction, if the model covers its content."""


@dataclass(frozen=True)
class ReferenceMethod:
    """`Any` is the quantity's own features, or its own model."""

    attach: Callable[[Any, Any, float], Features]
    """From a frame, the piece's photo and its content: a frame that models read corrected."""
    judge: Callable[[Any, Any, float], CabinetFinding]
    """From a model, the piece's photo and its content."""


def out_of_order(cause: Refusal) -> Refusal:
    """Word the refusal of the frames that follow a failed check."""
    return Refusal(f"the reference piece failed its check: {cause}")
