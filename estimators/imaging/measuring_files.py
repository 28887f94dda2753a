"""From a frame's file to its measurement, on the server or in the plant alike."""

from collections.abc import Collection
from typing import NamedTuple

from estimators.errors import BadInput, Refusal
from estimators.files.geometry import ImageSize
from estimators.files.images import decode
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import Measurement, measure_frame
from estimators.psd.networks import Segment


class MeasuredFile(NamedTuple):
    measurement: Measurement
    image_size: ImageSize | None
    """None for a file that could not be decoded."""


def measure_file(
    data: bytes,
    camera: Setup,
    quantities: Collection[str],
    with_picture: bool = False,
    segment: Segment | None = None,
) -> MeasuredFile:
    """Decode and measure it. A file that cannot be used is refused for every quantity."""
    size = None
    try:
        image = decode(data, camera.decoding)
        size = ImageSize.of(image)
        # First, since a region in the wrong place would look like some other fault.
        camera.check_size(size)
        return MeasuredFile(measure_frame(image, camera, quantities, with_picture, segment), size)
    except (BadInput, Refusal) as reason:
        return MeasuredFile(all_refused(quantities, reason), size)


def all_refused(quantities: Collection[str], reason: Exception) -> Measurement:
    return Measurement(features={}, refusals=dict.fromkeys(quantities, str(reason)))
