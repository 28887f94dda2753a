"""The one gate that every frame passes before any quantity is measured in it."""

from estimators.files.geometry import ImageSize
from estimators.imaging.camera import Setup
from estimators.imaging.screening import examine
from estimators.values.arrays import Image


def check_image(image: Image, setup: Setup, needs_focus: bool) -> None:
    """Raise `Refusal`, naming the cause, for an image that no model could judge."""
    setup.check_size(ImageSize.of(image))
    examine(setup.region(image)).check_exposure()
