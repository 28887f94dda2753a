"""Measuring an image, with the overlay, mask and table of stones that are asked for."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from estimators.errors import BadInput
from estimators.files.disk import write_file
from estimators.files.images import encode_mask
from estimators.files.labels import Photo
from estimators.imaging.camera import Setup
from estimators.imaging.drawing import annotated_picture
from estimators.imaging.gate import check_image
from estimators.imaging.overlay import Overlay, setup_to_show
from estimators.quantity import Quantity
from estimators.values.arrays import Image
from estimators.values.features import Features


@dataclass(frozen=True)
class OutputFolders:
    overlays: Path | None
    masks: Path | None
    stones: Path | None

    def refuse_to_overwrite(self, photos: Sequence[Photo], inputs: Sequence[Path]) -> None:
        if self.masks:
            _refuse_to_overwrite(photos, self.masks, ".png", inputs)
        if self.overlays:
            _refuse_to_overwrite(photos, self.overlays, ".jpg", inputs)
        if self.stones:
            _refuse_to_overwrite(photos, self.stones, ".csv", inputs)

    def measure(self, quantity: Quantity, photo: Photo, image: Image, setup: Setup) -> Features:
        """Measure one image, and write its files. May raise `Refusal`."""
        if quantity.is_curve and (self.masks or self.stones or self.overlays):
            return self._measure_outlined(quantity, photo, image, setup)
        if self.overlays and quantity.estimator.overlay:
            jpeg = overlay_picture(image, setup, quantity.estimator.overlay)
            write_file(_output_path(self.overlays, photo, ".jpg"), jpeg)
        return quantity.measure(image, setup)

    def _measure_outlined(
        self, quantity: Quantity, photo: Photo, image: Image, setup: Setup
    ) -> Features:
        from estimators.psd.estimator import measure, outline, overlay
        from estimators.psd.stone_table import stone_table

        cells = outline(image, setup)
        # Before any refusal: a mask needs no scale, and shows what became of a bad image.
        if self.overlays:
            jpeg = overlay_picture(image, setup, partial(overlay, cells=cells))
            write_file(_output_path(self.overlays, photo, ".jpg"), jpeg)
        if self.masks:
            mask = encode_mask(cells.in_pixels(image, setup))
            write_file(_output_path(self.masks, photo, ".png"), mask)
        check_image(image, setup, quantity.needs_focus)
        features = measure(image, setup, cells)
        if self.stones:
            write_file(_output_path(self.stones, photo, ".csv"), stone_table(image, setup, cells))
        return features


def overlay_picture(image: Image, setup: Setup, draw: Callable[[Image, Setup], Overlay]) -> bytes:
    """Give a JPEG of the region under what the estimator sees in it."""
    image = setup.corrected(image)
    shown = setup_to_show(image, setup)
    overlay = draw(setup.region(image), shown)
    return annotated_picture(setup.region_to_show(image), overlay, shown.pixel_mm)


def _output_path(folder: Path, photo: Photo, suffix: str) -> Path:
    return folder / f"{photo.path.stem}{suffix}"


def _refuse_to_overwrite(
    photos: Sequence[Photo], folder: Path, suffix: str, inputs: Sequence[Path]
) -> None:
    # By the resolved path, since a photo that is given twice writes the same output twice.
    output_by_photo = {
        photo.path.resolve(): _output_path(folder, photo, suffix).resolve() for photo in photos
    }
    input_paths = set(output_by_photo) | {path.resolve() for path in inputs}
    for path, count in Counter(output_by_photo.values()).items():
        if count > 1 or path in input_paths:
            raise BadInput(f"{path} would overwrite an input or another output. Rename or move it.")
