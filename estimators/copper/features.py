"""What is kept of a cut face to estimate its copper content."""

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
