"""How a camera sees its material: the scale, the region to judge and the grey card."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from estimators.errors import BadInput, Refusal
from estimators.files.decoding import Decoding
from estimators.files.disk import Blob
from estimators.files.geometry import ImageSize
from estimators.imaging.marked import KnownObject, Point, Polygon, Rectangle, check_polygon
from estimators.imaging.perspective import Perspective, perspective_of
from estimators.imaging.placement import Placement
from estimators.values.arrays import Image

SCALE_RANGE_MM_PER_PX = (0.001, 50.0)
BIT_DEPTH_RANGE = (8, 16)
MIN_REGION_SIDE_PX = 4
MARKS = ("polygon", "rectangle", "known_objects")
"""The parts of a `Setup` that are points on the image."""
WAYS_TO_SCALE = ("mm_per_px", "rectangle", "known_objects")
WAYS_TO_BOUND = ("roi", "polygon")
"""A `Setup` has at most one of each of these two."""
IN_PIXELS = (*WAYS_TO_SCALE, *WAYS_TO_BOUND, "card")
"""The parts of a `Setup` that hold for one image size only."""
CROP_PX = 8
CROP_SHARE = 0.03
"""A side that differs by no more than either of these is cropped, and the scale still holds."""
NEWEST_NETWORK = 2
"""See `psd/networks.py`."""


class Box(NamedTuple):
    """A rectangle in pixels of the upright image, counted from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> "Box":
        """Read "X,Y,W,H"."""
        try:
            x, y, width, height = (int(part) for part in text.split(","))
        except ValueError:
            raise BadInput(f"'{text}' is no region. Give X,Y,W,H in whole pixels.") from None
        if min(x, y) < 0 or min(width, height) < MIN_REGION_SIDE_PX:
            raise BadInput(
                f"The region {text} needs X and Y from 0, and W and H from {MIN_REGION_SIDE_PX}."
            )
        return cls(x, y, width, height)

    def __str__(self) -> str:
        return ",".join(map(str, self))

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns, to index an image with."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    @property
    def corners(self) -> Polygon:
        right = self.x + self.width
        bottom = self.y + self.height
        return (self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)

    def cut(self, image: Image, what: str) -> Image:
        """Give a view of the image inside the box. `what` names the box in an error."""
        height, width = image.shape[:2]
        if self.x + self.width > width or self.y + self.height > height:
            raise BadInput(f"The {what} {self} lies outside the {width} x {height} image.")
        return image[self.slices]


@dataclass(frozen=True)
class Setup:
    """Everything that decides what is measured in a frame, whatever model then reads it."""

    mm_per_px: float | None = None
    """Across the belt, which is along the image's rows."""
    roi: Box | None = None
    card: Box | None = None
    mm_per_px_along: float | None = None
    """Down the image, where a line camera's differs from the scale across."""
    dark: Blob | None = None
    """An image file taken with the lens capped."""
    flat: Blob | None = None
    """An image file of an even, neutral surface under the working light."""
    outline_weights: Blob | None = None
    """From `train segmenter`, in place of the shipped ones."""
    sam: bool = False
    """Outline with SAM 2.1, as the published method does."""
    particle_model: Blob | None = None
    """From `train particles`: it sizes and weighs each outlined stone, in place of geometry."""
    pretrained: bool = False
    """Also measure mass with a pretrained image network."""
    sketch_only: bool = False
    """Measure mass only on a small copy, for a model that reads nothing else."""
    network: int = NEWEST_NETWORK
    """Which network outlines the stones. Fine-tuned weights overrule it; ask `network_of`."""
    bit_depth: int | None = None
    """How many of a 16-bit file's bits the camera uses, counted from the lowest."""
    image_size: ImageSize | None = None
    """Of the images to which the scale, the region and the card belong, once that is known."""
    polygon: Polygon | None = None
    """The region, in place of `roi`."""
    rectangle: Rectangle | None = None
    """It gives the scale and the perspective, in place of `mm_per_px`."""
    known_objects: tuple[KnownObject, ...] | None = None
    """Or else one of these gives the scale, and two also give the perspective."""
    objects_in_view: bool = True
    """Whether they lie in the image, and are left out. A fixed camera's are taken away."""

    def __post_init__(self) -> None:
        if self.has_marks:
            self._check_marks()
        low, high = SCALE_RANGE_MM_PER_PX
        for scale in self.pixel_mm or (self.mm_per_px_along,):
            if scale is not None and not low <= scale <= high:
                raise BadInput(
                    f"The scale {scale:g} is not between {low:g} and {high:g} mm a pixel."
                )
        low, high = BIT_DEPTH_RANGE
        if self.bit_depth is not None and not low <= self.bit_depth <= high:
            raise BadInput(f"The bit depth {self.bit_depth} is not between {low} and {high}.")

    def _check_marks(self) -> None:
        if self.polygon and self.roi:
            raise BadInput("Give the region either as a box or as a polygon.")
        scales = (self.mm_per_px or self.mm_per_px_along, self.rectangle, self.known_objects)
        if sum(map(bool, scales)) > 1:
            raise BadInput(
                "Give the scale in one way: in mm per pixel, by a rectangle, or by known objects."
            )
        if self.polygon:
            check_polygon(self.polygon)

    @property
    def has_marks(self) -> bool:
        return bool(self.polygon or self.rectangle or self.known_objects)

    @property
    def perspective(self) -> Perspective | None:
        return perspective_of(self.rectangle, self.known_objects or ())

    @property
    def is_plain(self) -> bool:
        """Whether the region is a box of the image as it is, of which all counts."""
        hides_objects = self.known_objects and self.objects_in_view
        return not (self.polygon or hides_objects or self.perspective)

    def for_image(self, image: Image) -> Self:
        """Tie the marks to the image's size, unless they belong to a size already."""
        if self.image_size or not self.has_marks:
            return self
        return replace(self, image_size=ImageSize.of(image))

    @property
    def placement(self) -> Placement | None:
        """Where the region lies, unless it `is_plain`. It needs `image_size`: see `for_image`."""
        if self.is_plain:
            return None
        assert self.image_size
        # Without the files, so that the cache holds none, and serves every outliner.
        marks = {name: getattr(self, name) for name in (*MARKS, "roi", "objects_in_view")}
        return _placement_of(self.image_size, **marks)

    def check_geometry(self, size: ImageSize) -> None:
        """Raise `BadInput` if the marks are absurd for an image of that size."""
        placement = replace(self, image_size=size).placement
        if placement:
            _ = placement.inside_box

    @property
    def decoding(self) -> Decoding:
        """How to decode this camera's files. A scale for each direction says the pixels' shape."""
        return Decoding(self.bit_depth, squares_pixels=self.mm_per_px_along is None)

    @property
    def counts_pixels(self) -> bool:
        """Whether it has a scale, a region or a card."""
        return any(getattr(self, name) for name in IN_PIXELS)

    def fits(self, size: ImageSize) -> bool:
        """Tell whether the scale, the region and the card hold for an image of that size."""
        known = self.image_size
        if known is None or not self.counts_pixels:
            return True
        if self.has_marks:
            return size == known
        may_be_turned = not (self.roi or self.card or self.mm_per_px_along)
        if may_be_turned and size.turned == known:
            return True
        # A line camera's images have any height, but it has no card in view.
        height_fits = self.card is None or _is_only_cropped(size.height, known.height)
        return height_fits and _is_only_cropped(size.width, known.width)

    def check_size(self, size: ImageSize) -> None:
        """Raise `Refusal` for an image of another size than the one that the set-up is for."""
        if self.fits(size):
            return
        parts = {"scale": self.pixel_mm, "region": self.roi or self.polygon, "grey card": self.card}
        names = " and ".join(name for name, part in parts.items() if part)
        raise Refusal(
            f"the image size is {size} pixels, not the {self.image_size} of the {names}: set the "
            f"camera back, or give the {names} for this size, on the set-up page or by option"
        )

    def corrected(self, image: Image) -> Image:
        """Apply the dark frame and the flat field, where there are any."""
        if not (self.dark or self.flat):
            return image
        from estimators.imaging.flatfield import correct

        return correct(image, self.dark, self.flat, self.decoding)

    def region(self, image: Image) -> Image:
        """Cut out the region to judge, which is the whole image unless one is set.

        With a perspective it is rectified, so that `pixel_mm` holds all over it. See `Placement`.
        """
        placement = self._placement_in(image)
        if placement:
            return placement.cut(image)
        if self.roi:
            return self.roi.cut(image, "region")
        return image

    def region_to_show(self, image: Image) -> Image:
        """Cut out the same for people, who must see a ball, and no mirror image in its place."""
        placement = self._placement_in(image)
        return placement.cut_to_show(image) if placement else self.region(image)

    def _placement_in(self, image: Image) -> Placement | None:
        sized = self.for_image(image)
        if sized.placement and sized.image_size != ImageSize.of(image):
            raise BadInput(f"The region's marks are for images of {self.image_size} pixels.")
        return sized.placement

    @property
    def pixel_mm(self) -> tuple[float, float] | None:
        """The width and height of a pixel of the region, or None without a scale."""
        if self.rectangle or self.known_objects:
            source = self.perspective or (self.known_objects or ())[0]
            return source.mm_per_px, source.mm_per_px
        if self.mm_per_px is None:
            return None
        return self.mm_per_px, self.mm_per_px_along or self.mm_per_px


@lru_cache(maxsize=6)  # Each holds some 20 bytes for a pixel.
def _placement_of(
    size: ImageSize,
    roi: Box | None,
    polygon: Polygon | None,
    rectangle: Rectangle | None,
    known_objects: tuple[KnownObject, ...] | None,
    objects_in_view: bool,
) -> Placement:
    objects = known_objects or ()
    border = polygon or (roi or Box(0, 0, *size)).corners
    points: list[Point] = [*border, *(end for known in objects for end in known.ends)]
    if rectangle:
        points += rectangle.corners
    for x, y in points:
        if x > size.width or y > size.height:
            raise BadInput(f"The point {x:g},{y:g} lies outside the {size} image.")
    holes = [known.footprint() for known in objects if objects_in_view]
    return Placement(np.array(border, float), holes, perspective_of(rectangle, objects))


def displacing(given: Mapping[str, Any]) -> dict[str, Any]:
    """Add None for each part of a `Setup` that a given one takes the place of."""
    displaced: list[str] = []
    for ways in (WAYS_TO_SCALE, WAYS_TO_BOUND):
        if any(given.get(name) for name in ways):
            displaced += ways
    if given.get("rectangle") or given.get("known_objects"):
        displaced.append("mm_per_px_along")
    return {**dict.fromkeys(displaced), **given}


def _is_only_cropped(side_px: int, known_px: int) -> bool:
    return abs(side_px - known_px) <= max(CROP_PX, CROP_SHARE * known_px)


def shrunk(image: Image, pixels: int) -> Image:
    """Shrink an image to about that many pixels, if it has more."""
    height, width = image.shape[:2]
    factor = (pixels / (height * width)) ** 0.5
    if factor >= 1:
        return image
    size = [max(round(side * factor), MIN_REGION_SIDE_PX) for side in (width, height)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
