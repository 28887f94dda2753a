"""What is kept of a frame to estimate its mass."""

from estimators.imaging.screening import ImageQuality
from estimators.values.arrays import Floats
from estimators.values.features import Features


class MassFeatures(Features, frozen=True, kw_only=True):
    SHAPES = {
        "paper": (18,),
        "pieces": (2, 4, 8),
        "shades": (79,),
        "texture": (85,),
        "appearance": (1536,),
    }

    darkest: float
    median: float
    brightest: float
    softness: float
    """These four are the region's `ImageQuality`."""
    side_px: float
    """The side of a square as large as the region."""
    side_mm: float
    length_mm: float
    """How much of the belt the region shows. This and `side_mm` are 0 without a scale."""
    paper: Floats
    """The published method's features."""
    pieces: Floats
    """Eight sums over the pieces, for two ways to tell them from the belt and four contrasts."""
    shades: Floats
    """The shares of pixels that are at least so light, so creased and so colourful."""
    texture: Floats
    """Sums over the spots of the material. The first is its area."""
    appearance: Floats | None = None
    """What a pretrained network sees, if the set-up asks for that."""

    @property
    def image_quality(self) -> ImageQuality:
        return ImageQuality(self.darkest, self.median, self.brightest, self.softness)
