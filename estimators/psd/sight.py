"""The checks of a picture that need its outlines: what is soft on a stain is blur on a stone."""

from estimators.errors import Refusal
from estimators.imaging.compression import blockiness
from estimators.imaging.edges import Sharpness
from estimators.imaging.gate import BLURRED, CLEAR_RISE, NOISY, ONLY_NOISE, SMEARED, SOFTEST
from estimators.imaging.marks import lacks_small_marks
from estimators.imaging.noise import is_only_noise, noise_level
from estimators.imaging.screening import grey_lattice
from estimators.psd.blurred_part import has_blurred_part
from estimators.psd.cells import Cells, Cover
from estimators.values.arrays import Image

BARE_BELT_SHARE = 0.98
"""A region with more belt than this has no stones whose edges could show its focus."""
LEAST_OUTLINED_SHARE = 0.5
"""A region with fewer stones may be noise that looks like sand."""
SOFT_FROM = 2.45
"""See `Sharpness`. It is a Gaussian blur of about 2 pixels, which large stones withstand."""
MOST_DOUBTFUL_FINES = 0.15
"""Of the load. In a soft or noisy picture, fines may be small stones that have run together."""
NOISE_AS_FINES_FROM = 12
NOISE_BY_RISE = 0.08
"""Noise must pass both those grey levels and this share of the edges. Real grain stays under."""
MOST_BLOCKINESS = 1.5
"""Loads have up to 1.3 at a JPEG quality of 75, and real ones mostly over 1.5 at 12."""
LEAST_BLOCKY_LOAD = 0.3
"""Of the region. Bare belt is blocky at any quality, and that does no harm."""
SMEARED_FROM = 2.35
SMEARED_BY = 0.4
"""From about 8 pixels on, a smear cuts stones into strips, and the curve reads far too fine."""
BELT_SMEARED_BY = 1.1
"""A smeared thin load looks like a worn belt. Real empty belts have 0.9 and less."""


def check_sight(region: Image, cells: Cells, sharpness: Sharpness, taken: Image) -> None:
    """Raise `Refusal` for a region that is too poor a picture for its outlines to be believed.

    `taken` is the same as the camera gave it. See `gate.as_taken`.
    """
    if cells.share_of(Cover.BELT) > BARE_BELT_SHARE:
        if lacks_small_marks(taken):
            raise Refusal(BLURRED.reason)
        if sharpness.rise >= CLEAR_RISE and sharpness.is_smeared(SMEARED_FROM, BELT_SMEARED_BY):
            raise Refusal(SMEARED.reason)
        return
    has_few_stones = cells.share_of(Cover.OUTLINED) < LEAST_OUTLINED_SHARE
    if has_few_stones and is_only_noise(taken, grey_lattice(taken), least_deviation=0):
        raise Refusal(ONLY_NOISE.reason)
    if sharpness.crispest > SOFTEST:
        raise Refusal(BLURRED.reason)
    is_soft = sharpness.crispest > SOFT_FROM
    if sharpness.is_smeared(SMEARED_FROM, SMEARED_BY):
        raise Refusal(BLURRED.reason if is_soft else SMEARED.reason)
    if not is_soft and has_blurred_part(region, cells):
        raise Refusal("a part of the load is blurred: clean the window, and check the lens")

    load_share = 1 - cells.share_of(Cover.BELT)
    if load_share > LEAST_BLOCKY_LOAD and blockiness(taken) > MOST_BLOCKINESS:
        raise Refusal("compressed too much: raise the camera's JPEG quality or bit rate")
    if cells.share_of(Cover.FINES) <= MOST_DOUBTFUL_FINES * load_share:
        return
    if is_soft:
        raise Refusal(BLURRED.reason)
    if noise_level(taken) > max(NOISE_AS_FINES_FROM, NOISE_BY_RISE * sharpness.rise):
        raise Refusal(NOISY.reason)
