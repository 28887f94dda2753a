"""What is kept of a cut face to estimate its copper content."""

from msgspec import Struct

from estimators.values.arrays import Floats
from estimators.values.features import Features


class CopperFeatures(Features, frozen=True, kw_only=True):
    SHAPES = {"mean_rgb": (3,), "sound_rgb": (3,), "card_rgb": (3,)}

    luminance_deviation: float
    edge_pct: float
    """These two are the published method's screen for defects."""
    mean_rgb: Floats
    """The colour of the whole face."""
    sound_rgb: Floats
    """The colour of the face without its scratches, speckles, glare and tarnish."""
    defect_share: float
    """How much of the face is left out of `sound_rgb`, from 0 to 1."""
    card_rgb: Floats | None = None
    """The colour of the grey card, if one is set up."""
    card_unevenness: float | None = None
    """How far the card's brightest and darkest parts differ, as a share of its mean."""
    card_colour_grain: float | None = None
    """How many levels the card's colour varies from pixel to pixel. Compression wipes that out."""
    black_level: float | None = None
    """The grey level of the darkest part of the whole image, which haze raises."""
    reference: "ReferencePhoto | None" = None
    """The check that this frame is corrected by. It is added after measuring, and not stored."""


class ReferencePhoto(Struct, frozen=True):
    """A photo of the reference piece."""

    face: CopperFeatures
    content_pct: float
