"""The parts of a set-up that are compared, to tell whether something must be done again.

Other `Optics` mean that a frame must be measured again. Another `View` means that a model's
calibration is in doubt. Files are given by their stored names, which hold their hashes.
"""

from typing import NamedTuple


class Optics(NamedTuple):
    """What decides a frame's features, apart from the outliner, which its model chooses."""

    mm_per_px: float | None
    mm_per_px_along: float | None
    roi: list[int] | None
    card: list[int] | None
    sam: bool
    dark: str
    flat: str
    particle_model: str
    bit_depth: int | None
    image_size: list[int] | None
    marks: dict[str, object]
    """The polygon, the rectangle and the known objects, if there are any."""


# These three are stored as JSON lists, so the order of their fields must never change.


class Scale(NamedTuple):
    mm_per_px: float
    mm_per_px_along: float | None


class Region(NamedTuple):
    roi: list[int] | None
    card: list[int] | None


class MeasuringMethod(NamedTuple):
    sam: bool
    dark: str
    flat: str
    outline_weights: str
    particle_model: str


class View(NamedTuple):
    """What a calibration depends on. None is for a part that is not known, and may be filled in."""

    scale: Scale | None
    region: Region
    camera: str | None
    measuring: MeasuringMethod
    marks: dict[str, object]
    """They are stored with the region, and only if there are any, as Beltlab 0.1 had none."""

    def as_stored(self) -> dict[str, object]:
        """Give it as it comes back from `ModelVersion.view`, so that the two can be compared."""
        return {
            "scale": list(self.scale) if self.scale else None,
            "region": [*self.region, self.marks] if self.marks else list(self.region),
            "camera": self.camera,
            "measuring": list(self.measuring),
        }
