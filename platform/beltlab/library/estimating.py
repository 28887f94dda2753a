"""`beltlab.estimate`."""

from collections.abc import Iterable
from typing import Any, Literal, Unpack, overload

from beltlab.library.estimates import Estimate, Estimates
from beltlab.library.estimation import Estimation
from beltlab.library.inputs import is_one_image
from beltlab.library.options import AnyImage, AnyPath, EstimateKeywords, EstimateOptions
from beltlab.library.trained_models import TrainedModel


# A path and an array can be iterated too, so the order of these decides.
@overload
def estimate(  # type: ignore[overload-overlap]
    kind: Literal["psd"], image: AnyImage, **options: Unpack[EstimateKeywords]
) -> Estimate[list[float]]: ...
@overload
def estimate(  # type: ignore[overload-overlap]
    kind: Literal["mass", "copper", "particles"],
    image: AnyImage,
    **options: Unpack[EstimateKeywords],
) -> Estimate[float]: ...
@overload
def estimate(  # type: ignore[overload-overlap]
    kind: str, image: AnyImage, **options: Unpack[EstimateKeywords]
) -> Estimate[Any]: ...
@overload
def estimate(
    kind: str, image: Iterable[AnyImage], **options: Unpack[EstimateKeywords]
) -> Estimates: ...
def estimate(
    kind: str,
    image: AnyImage | Iterable[AnyImage],
    *,
    model: AnyPath | TrainedModel | None = None,
    mm_per_px: float | None = None,
    **options: Unpack[EstimateOptions],
) -> Estimate[Any] | Estimates:
    """Estimate "mass", "psd", "copper" or "particles", as the command `beltlab estimate` does.

    `image` is a path, a PIL image, or an array of (height, width) or (height, width, channels):
    RGB, and not OpenCV's BGR, as uint8, uint16 or floats from 0 to 1. That gives an `Estimate`.
    A folder, a labels file or a list gives `Estimates`.

    `model` is a model file or what `train` returned; "psd" works without one. The other keywords
    are the command's options: mm_per_px_along, roi, polygon, rectangle, ball, ruler,
    known_objects, objects_removed, card, bit_depth, dark, flat, sieves, sam, by_sample, overlays,
    masks, stones, reference, reference_pct and target.

    An image that cannot be judged has the `status` "refused". Bad input raises `BadInput`, but
    among many images an unreadable one is only refused, and named in `errors`.
    """
    estimation = Estimation(kind, image, model, mm_per_px, options)
    estimates = list(estimation.estimates())
    if not is_one_image(image):
        return Estimates(estimates, estimation.errors)
    estimation.raise_errors()
    return estimates[0]
