"""One camera frame to the features of all its quantities, on the server or in the plant alike."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from msgspec import structs

from estimators.errors import BadInput, Refusal
from estimators.files.compressed_features import compress
from estimators.imaging.camera import Setup
from estimators.imaging.gate import ImageTrouble, fault_in
from estimators.psd.networks import Segment
from estimators.quantities import QUANTITIES
from estimators.values.arrays import Image
from estimators.values.features import Features
from estimators.values.thumbnails import Thumbnail

PICTURE_SIDE_PX = 1400


@dataclass(frozen=True)
class Measurement:
    features: dict[str, bytes]
    """Packed, by quantity."""
    refusals: dict[str, str]
    """The reason, for each quantity that has no features."""
    trouble: str = ""
    """The value of an `ImageTrouble`."""
    picture: bytes = b""
    """A JPEG, of the region with its stones where there are any, if that was asked for."""


def measure_frame(
    image: Image,
    camera: Setup,
    quantities: Collection[str],
    with_picture: bool = False,
    segment: Segment | None = None,
) -> Measurement:
    """Measure a frame for each of the named quantities, or note why that is refused.

    `segment` runs the set-up's outline network where there is no torch.
    """
    camera = camera.for_image(image)
    needs_focus = any(QUANTITIES[name].needs_focus for name in quantities)
    fault = fault_in(image, camera, needs_focus)

    features = {}
    refusals = {}
    cells = None
    for name in quantities:
        quantity = QUANTITIES[name]
        if fault and fault.spoils(quantity.needs_focus):
            refusals[name] = fault.reason
            continue
        try:
            if quantity.is_curve:
                from estimators.psd.estimator import measure, outline

                # Both steps are slow, so the picture and the features share one run of each.
                corrected = camera.corrected(image)
                bare_camera = replace(camera, dark=None, flat=None)
                if with_picture:
                    cells = outline(corrected, bare_camera, segment)
                measured: Features = measure(corrected, bare_camera, cells, segment)
            else:
                measured = quantity.estimator.measure(image, camera)
            if not quantity.is_content:
                measured = structs.replace(measured, thumbnail=_thumbnail(image, camera))
            features[name] = compress(measured)
        except (Refusal, BadInput) as reason:
            refusals[name] = str(reason)

    jpeg = b""
    if with_picture:
        from estimators.imaging.drawing import picture

        shown = camera.region_to_show(image) if cells else image
        mm_per_px = camera.pixel_mm[0] if camera.pixel_mm else None
        jpeg = picture(shown, PICTURE_SIDE_PX, cells, mm_per_px)
    trouble = fault.trouble if fault else ImageTrouble.NONE
    return Measurement(features, refusals, trouble.value, jpeg)


def _thumbnail(image: Image, camera: Setup) -> Thumbnail:
    region = camera.region(image)
    placement = camera.placement
    if placement is None:
        return Thumbnail.of(region)
    # A border, or a mirror image, does not move with the load.
    return Thumbnail.of(region[placement.inner_box]).as_part_of(*placement.usual_size)


def check_features(quantity: str, data: bytes) -> None:
    """Raise `BadInput` unless features that were measured elsewhere are fit to be stored."""
    try:
        features = QUANTITIES[quantity].unpack(data)
    except (ValueError, RecursionError):
        raise BadInput(
            f"The features of {quantity} are damaged, or from a newer Beltlab than this server."
        ) from None
    is_whole = isinstance(features, QUANTITIES[quantity].estimator.features_type)
    if not (is_whole and features.is_sound()):
        raise BadInput(f"These are not the features of {quantity}. Upgrade the agent.")
