"""The checks of a picture that need its outlines: what is soft on a stain is blur on a stone."""

from estimators.errors import Refusal
from estimators.imaging.edges import Sharpness
from estimators.imaging.gate import BLURRED, CLEAR_RISE, ONLY_NOISE, SMEARED, SOFTEST
from estimators.imaging.marks import lacks_small_marks
from estimators.imaging.noise import is_only_noise
from estimators.imaging.screening import grey_lattice
from estimators.psd.cells import Cells, Cover
from estimators.values.arrays import Image

BARE_BELT_SHARE = 0.98
"""A region with more belt than this has no stones whose edges could show its focus."""
LEAST_OUTLINED_SHARE = 0.5
"""A region with fewer stones may be noise that looks like sand."""
SOFT_FROM = 2.45
"""See `Sharpness`. It is a Gaussian blur of about 2 pixels, which large stones withstand."""
MOST_SOFT_FINES = 0.15
"""Of the load. In a soft picture, fines may be small stones that have run together."""
SMEARED_FROM = 2.35
SMEARED_BY = 0.4
"""From about 8 pixels on, a smear cuts stones into strips, and the curve reads far too fine."""
BELT_SMEARED_BY = 1.1
"""A smeared thin load looks like a worn belt. Real empty belts have 0.9 and less."""


def check_sight(region: Image, cells: Cells, sharpness: Sharpness) -> None:
    """Raise `Refusal` for a region that is too soft for its outlines to be believed, or noise."""
    if cells.share_of(Cover.BELT) > BARE_BELT_SHARE:
        if lacks_small_marks(region):
            raise Refusal(BLURRED.reason)
        if sharpness.rise >= CLEAR_RISE and sharpness.is_smeared(SMEARED_FROM, BELT_SMEARED_BY):
            raise Refusal(SMEARED.reason)
        return
    has_few_stones = cells.share_of(Cover.OUTLINED) < LEAST_OUTLINED_SHARE
    if has_few_stones and is_only_noise(region, grey_lattice(region), least_deviation=0):
        raise Refusal(ONLY_NOISE.reason)
    if sharpness.crispest > SOFTEST:
        raise Refusal(BLURRED.reason)
    is_soft = sharpness.crispest > SOFT_FROM
    if sharpness.is_smeared(SMEARED_FROM, SMEARED_BY):
        raise Refusal(BLURRED.reason if is_soft else SMEARED.reason)
    if is_soft and cells.share_of(Cover.FINES) > MOST_SOFT_FINES * (1 - cells.share_of(Cover.BELT)):
        raise Refusal(BLURRED.reason)
