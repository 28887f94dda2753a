"""What is kept of a frame to estimate its mass."""

from estimators.errors import Refusal
from estimators.imaging.screening import ImageQuality
from estimators.mass.sketch import Sketch
from estimators.values.arrays import Floats
from estimators.values.features import Features


class QuickFeatures(Features, frozen=True, kw_only=True):
    """What a model needs that reads only the sketch, and what shows a change of the camera."""

    SHAPES = {"appearance": (1536,)}

    side_px: float
    """The side of a square as large as the region."""
    side_mm: float
    length_mm: float
    """How much of the belt the region shows. This and `side_mm` are 0 without a scale."""
    sketch: Sketch | None = None
    """None in the frames of Beltlab 0.1 and its agents."""
    appearance: Floats | None = None
    """What a pretrained network sees, if the set-up asks for that."""
    darkest: float
    median: float
    brightest: float
    softness: float
    """These four are the region's `ImageQuality`."""

    @property
    def image_quality(self) -> ImageQuality:
        return ImageQuality(self.darkest, self.median, self.brightest, self.softness)


class MassFeatures(QuickFeatures, frozen=True, kw_only=True):
    """Also what is measured in detail, which takes several times as long."""

    SHAPES = QuickFeatures.SHAPES | {
        "paper": (18,),
        "pieces": (2, 4, 8),
        "shades": (79,),
        "texture": (85,),
    }

    paper: Floats
    """The published method's features."""
    pieces: Floats
    """Eight sums over the pieces, for two ways to tell them from the belt and four contrasts."""
    shades: Floats
    """The shares of pixels that are at least so light, so creased and so colourful."""
    texture: Floats
    """Sums over the spots of the material. The first is its area."""


class StoredMassFeatures(QuickFeatures, frozen=True, kw_only=True):
    """Opens either of the two, since a stored row does not say which it is."""

    paper: Floats | None = None
    pieces: Floats | None = None
    shades: Floats | None = None
    texture: Floats | None = None

    def as_measured(self) -> QuickFeatures:
        has_detail = all(
            part is not None for part in (self.paper, self.pieces, self.shades, self.texture)
        )
        kind = MassFeatures if has_detail else QuickFeatures
        return kind(**{name: getattr(self, name) for name in kind.__struct_fields__})


def in_detail(frame: QuickFeatures) -> MassFeatures:
    """Give the frame's features, or raise `Refusal` if only its sketch was measured."""
    if not isinstance(frame, MassFeatures):
        raise Refusal("the model needs features in detail, and this frame has only its sketch")
    return frame
