"""Carrying stored features over to a corrected set-up, for frames whose images are gone."""

from copy import copy

from beltlab.estimates.models import FrameFeatures
from beltlab.streams.setup_parts import Optics
from estimators.files.packing import pack
from estimators.imaging.camera import Box
from estimators.imaging.scale_change import PixelMm, ScaleChange
from estimators.mass.features import QuickFeatures
from estimators.mass.rescaling import rescale_mass
from estimators.psd.features import SurfaceFeatures
from estimators.psd.rescaling import rescale_surface
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.values.features import Features


def carried_over(row: FrameFeatures, before: Optics, after: Optics) -> FrameFeatures | None:
    """Give the row as other optics would have measured it. None if only the image could tell.

    A rescaled row is a copy that is never saved, so a second correction starts from the first
    measurement too.
    """
    if before == after:
        return row
    quantity = QUANTITIES[row.quantity]
    if _apart_from_scale(before, quantity) != _apart_from_scale(after, quantity):
        return None
    region_height_px = Box(*after.roi).height if after.roi else None
    change = ScaleChange(_pixel_mm(before), _pixel_mm(after), region_height_px)
    if change.before == change.after or quantity.is_content:
        return row
    if row.refusal:
        lacked_scale = quantity.is_curve and change.before is None
        return None if lacked_scale else row

    features = _rescale(row.load(), change)
    if features is None:
        return None
    rescaled = copy(row)
    rescaled.data = pack(features)
    return rescaled


def _apart_from_scale(optics: Optics, quantity: Quantity) -> Optics:
    """Blank the scale, and the parts that play no role in measuring this quantity."""
    optics = optics._replace(mm_per_px=None, mm_per_px_along=None, image_size=None)
    if not quantity.is_curve:
        optics = optics._replace(sam=False, particle_model="")
    if not quantity.is_content:
        optics = optics._replace(card=None)
    return optics


def _pixel_mm(optics: Optics) -> PixelMm | None:
    if optics.mm_per_px is None:
        return None
    return optics.mm_per_px, optics.mm_per_px_along or optics.mm_per_px


def _rescale(features: Features, change: ScaleChange) -> Features | None:
    if isinstance(features, SurfaceFeatures):
        return rescale_surface(features, change)
    if isinstance(features, QuickFeatures):
        return rescale_mass(features, change)
    return None
