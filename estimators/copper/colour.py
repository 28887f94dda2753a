"""The colour of a face as models read it: logarithms, over the grey card if there is one."""

import numpy as np
from msgspec.structs import replace

from estimators.copper.features import CopperFeatures
from estimators.errors import Refusal
from estimators.learning.models import Method
from estimators.translation import gettext_noop
from estimators.values.arrays import Floats

CARD_GREY = 160.0
"""The level that `balanced` brings a card to."""
CARD_LEVELS = (20, 250)
"""Each channel of a usable grey card lies between these."""
MOST_CARD_UNEVENNESS = 0.25
UNEVEN_CARD = gettext_noop(
    "part of the grey card is hidden, shaded or outside its box: clear it, or set the box"
)


def check_card(frame: CopperFeatures) -> None:
    """Raise `Refusal` unless the frame shows a whole, well exposed card."""
    if frame.card_rgb is None:
        raise Refusal("the model needs the grey card, and none is set up")
    low, high = CARD_LEVELS
    if not low <= frame.card_rgb.min() <= frame.card_rgb.max() <= high:
        raise Refusal("the grey card is hidden, too dark or overexposed")
    if (frame.card_unevenness or 0) > MOST_CARD_UNEVENNESS:
        raise Refusal(UNEVEN_CARD)


def uses_card(method: Method) -> bool:
    return method.recipe != "paper" and method.setup.card is not None


def reads_light(method: Method) -> bool:
    """Tell whether brightness counts. Of metal it tells only where a card shows the lamp."""
    return method.recipe != "paper" and bool(method.setup.card or method.target)


def log_rgb(frame: CopperFeatures, method: Method) -> Floats:
    """Give the (3,) logarithms of the colour that the method reads, over its grey card if any."""
    if method.recipe == "paper":
        return np.log(frame.mean_rgb + 1)
    rgb = frame.mean_rgb if method.target else frame.sound_rgb
    if not method.setup.card:
        return np.log(rgb + 1)
    assert frame.card_rgb is not None
    return np.log(rgb + 1) - np.log(frame.card_rgb + 1)


def tint(frame: CopperFeatures, method: Method) -> Floats:
    """Give the (2,) logarithms of red and of blue over green, which no exposure changes."""
    return tint_of(log_rgb(frame, method))


def tint_of(reading: Floats) -> Floats:
    """Give the (2,) tint of a `log_rgb`. A tint is given back as it is."""
    if len(reading) == 2:
        return reading
    red, green, blue = reading
    return np.array([red - green, blue - green])


def reading_of(frame: CopperFeatures, method: Method) -> Floats:
    """Give all of the colour that the method reads: the (3,) `log_rgb`, or the (2,) `tint`."""
    if reads_light(method):
        return log_rgb(frame, method)
    return tint(frame, method)


def without_shift(frame: CopperFeatures, shift: Floats) -> CopperFeatures:
    """Give the frame whose `reading_of` is less by `shift`."""
    log_gains = shift if len(shift) == 3 else np.insert(shift, 1, 0)
    gains = np.exp(-log_gains)
    return replace(
        frame,
        mean_rgb=(frame.mean_rgb + 1) * gains - 1,
        sound_rgb=(frame.sound_rgb + 1) * gains - 1,
    )


def balanced(frame: CopperFeatures) -> CopperFeatures:
    """Give the frame as a lamp would show it under which its card is `CARD_GREY`."""
    assert frame.card_rgb is not None
    gains = CARD_GREY / frame.card_rgb
    return replace(
        frame,
        mean_rgb=frame.mean_rgb * gains,
        sound_rgb=frame.sound_rgb * gains,
        card_rgb=np.full(3, CARD_GREY),
    )
