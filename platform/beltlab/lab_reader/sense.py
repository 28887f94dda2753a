"""What any lab value must satisfy, whether it comes from a file or is typed into a form."""

from collections.abc import Sequence
from statistics import median

from estimators.errors import BadInput

GRAMS_IN = {"mg": 0.001, "g": 1.0, "kg": 1000.0, "t": 1e6, "lb": 453.59237}
PERCENT_IN = {"pct": 1.0, "ppm": 1e-4, "ppb": 1e-7, "permille": 0.1}
MOST_G = 1e12
BURNS_WITHIN_SHARE = 0.1
BURNS_WITHIN_PCT = 0.5
"""A burn that is further than both from the others is of another sample, or mistyped."""


class StrayBurn(BadInput):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


def checked_mass_g(mass_g: float) -> float:
    if not 0 <= mass_g < MOST_G:
        raise BadInput(f"{mass_g:g} g is no possible mass.")
    return round(mass_g, 9)


def checked_moisture_pct(moisture_pct: float) -> float:
    if not 0 <= moisture_pct < 100:
        raise BadInput(f"{moisture_pct:g} % is no possible moisture.")
    return moisture_pct


def checked_content_pct(content_pct: float) -> float:
    if not 0 <= content_pct <= 100:
        raise BadInput(f"{content_pct:g} % is not between 0 and 100. Check the value and its unit.")
    return round(content_pct, 12)


def check_burns(burns_pct: Sequence[float]) -> None:
    """Raise `StrayBurn` for the one that is furthest off, if it cannot be of the same sample."""
    usual_pct = median(burns_pct) if len(burns_pct) > 2 else burns_pct[0]
    distances = [abs(burn_pct - usual_pct) for burn_pct in burns_pct]
    if max(distances) > max(BURNS_WITHIN_SHARE * usual_pct, BURNS_WITHIN_PCT):
        index = distances.index(max(distances))
        message = (
            f"{burns_pct[index]:g} % is too far from {usual_pct:g} % for a burn of one sample."
        )
        raise StrayBurn(index, message)
