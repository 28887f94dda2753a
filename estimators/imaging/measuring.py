"""One camera frame to the features of all its quantities, on the server or in the plant alike."""

from collections.abc import Collection
from dataclasses import dataclass

from estimators.errors import BadInput, Refusal
from estimators.files.packing import pack
from estimators.imaging.camera import Setup
from estimators.imaging.screening import COVERED, trouble_with
from estimators.quantities import QUANTITIES
from estimators.values.arrays import Image

PICTURE_SIDE_PX = 1400


@dataclass(frozen=True)
class Measurement:
    features: dict[str, bytes]
    refusals: dict[str, str]
    """Each quantity is in one of the two."""
    trouble: str = ""
    """With the camera: dark, bright, covered or blurred."""
    picture: bytes = b""
    """A JPEG with the outlines drawn in, if that was asked for."""


def measure_frame(
    image: Image, camera: Setup, quantities: Collection[str], with_picture: bool = False
) -> Measurement:
    features, refusals, cells = {}, {}, None
    needs_focus = any(QUANTITIES[name].needs_focus for name in quantities)
    trouble = trouble_with(image, camera.roi, needs_focus)
    for name in quantities:
        try:
            if trouble == "covered":
                raise Refusal(COVERED)
            if QUANTITIES[name].is_curve and with_picture and not trouble:
                from estimators.psd.estimator import measure, outline

                features[name] = pack(measure(image, camera, cells := outline(image, camera)))
            else:
                features[name] = pack(QUANTITIES[name].estimator.measure(image, camera))
        except (Refusal, BadInput) as reason:
            refusals[name] = str(reason)
    if not with_picture:
        return Measurement(features, refusals, trouble)
    from estimators.imaging.drawing import picture

    return Measurement(
        features, refusals, trouble, picture(image, PICTURE_SIDE_PX, cells, camera.roi)
    )


def check_features(quantity: str, data: bytes) -> None:
    """Raise `BadInput` unless features that were measured elsewhere are fit to be stored."""
    try:
        features = QUANTITIES[quantity].unpack(data)
    except (ValueError, RecursionError):
        raise BadInput(
            f"The features of {quantity} are damaged, or from a newer Beltlab than this server."
        ) from None
    if not features.is_sound():
        raise BadInput(f"These are not the features of {quantity}. Upgrade the agent.")
