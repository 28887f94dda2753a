"""From a frame's outlines to its features, with the check that they explain the frame."""

import math

import numpy as np

from estimators.errors import Refusal
from estimators.imaging.edges import Sharpness
from estimators.psd.cells import UNEXPLAINED, Cells, Cover
from estimators.psd.depth import Volumes, volumes_in_load
from estimators.psd.features import EDGES_PX, RESOLVED_PX, SIZE_CLASSES, SurfaceFeatures
from estimators.psd.first_network.depth import volumes_under_cover
from estimators.psd.networks import NetworkRules, rules_of
from estimators.psd.particles import Particles
from estimators.psd.picture import picture_of
from estimators.psd.shape_classes import shape_sums
from estimators.psd.texture import TEXTURE_MEASURES, greys_of, texture_of
from estimators.values.arrays import Floats, Image

EMPTY_COVER = 0.01
"""Crumbs and flecks that cover less of the frame than this leave the belt empty."""
CRUMB_BY_SIDE = 0.05
"""A crumb is smaller than this share of the frame's shorter side."""
ALWAYS_CRUMB_PX = 20
"""Anything smaller is a crumb in a frame of any size."""
EMPTY_FINES = 0.03
"""Fines on less of the frame than this are dust, unless there are stones too."""
MOST_UNEXPLAINED = 0.5
"""Of the load. A frame with more is refused."""
LEAST_LOAD = 0.05
"""Of the frame. An unexplained patch that is smaller is a mark on the belt."""


def check_explained(cells: Cells) -> None:
    """Raise `Refusal` if most of what is not belt is neither outlined nor fines."""
    foreign = cells.share_of(Cover.FOREIGN)
    unexplained = cells.share_of(*UNEXPLAINED)
    explained = cells.share_of(Cover.OUTLINED, Cover.FINES)
    if unexplained < LEAST_LOAD:
        return
    share = unexplained / (unexplained + explained)
    if share <= MOST_UNEXPLAINED:
        return
    if foreign > unexplained / 2:
        raise Refusal(
            "the image shows something other than stones, sand or belt: "
            "check where the camera points, and the region"
        )
    raise Refusal(
        f"{share:.0%} of the load is unexplained, neither outlined stones nor fines: "
        "check the light and the lens"
    )


def summarise(
    region: Image,
    cells: Cells,
    particles: Particles,
    sharpness: Sharpness,
    pixel_mm: tuple[float, float],
    network: int,
    whole_load: bool,
) -> SurfaceFeatures:
    """Sum a region's stones up by size class. `pixel_mm` is a pixel's width and height.

    With `whole_load`, the stones that lie hidden are added to the volumes.
    """
    rules = rules_of(network)
    height_px, width_px = region.shape[:2]
    mm_per_px = math.sqrt(math.prod(pixel_mm))
    inside_px = cells.placement.inside_px if cells.placement else height_px * width_px
    frame_mm2 = inside_px * mm_per_px**2
    size_px = particles.size_mm / mm_per_px
    fines_share = cells.share_of(Cover.FINES)

    has_many_stones = particles.area_mm2.sum() >= EMPTY_COVER * frame_mm2
    has_large_stone = size_px.max(initial=0) >= _crumb_px(region, rules)
    has_fines = fines_share >= EMPTY_FINES
    if not (has_many_stones or has_large_stone or has_fines):
        return SurfaceFeatures(
            mm_per_px=mm_per_px,
            frame_mm2=frame_mm2,
            particles=0,
            whole_load=whole_load,
            area_mm2=np.zeros(SIZE_CLASSES, np.float32),
            volume_mm3=np.zeros(SIZE_CLASSES, np.float32),
            texture=np.zeros(TEXTURE_MEASURES, np.float32),
            network=network,
        )

    if not whole_load:
        volumes = Volumes(particles.size_mm, particles.volume_mm3)
    elif rules.infers_depth:
        volumes = volumes_in_load(particles, cells, mm_per_px, frame_mm2)
    else:
        volumes = volumes_under_cover(particles, frame_mm2)
    largest_mm = float(particles.size_mm.max(initial=0))
    unexplained_mm2 = None
    if cells.cover is not None:
        unexplained_mm2 = cells.share_of(*UNEXPLAINED) * frame_mm2
    greys = greys_of(region, cells, size_px >= RESOLVED_PX)
    picture = None
    if rules.judges_picture:
        picture = picture_of(greys.pixels, greys.stone_grey, sharpness)
    return SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=frame_mm2,
        particles=len(size_px),
        whole_load=whole_load,
        area_mm2=_by_size_class(size_px, particles.area_mm2),
        volume_mm3=_by_size_class(volumes.size_mm / mm_per_px, volumes.volume_mm3),
        texture=texture_of(greys),
        network=network,
        fines_mm2=fines_share * frame_mm2,
        unexplained_mm2=unexplained_mm2,
        unoutlined_mm2=cells.share_of(Cover.UNOUTLINED) * frame_mm2,
        largest_mm=largest_mm or None,
        shape_sums=shape_sums(particles, RESOLVED_PX * mm_per_px),
        picture=picture,
    )


def _crumb_px(region: Image, rules: NetworkRules) -> float:
    """Give the size from which a single stone makes the belt loaded."""
    shorter_side_px = min(region.shape[:2])
    crumb_px = max(CRUMB_BY_SIDE * shorter_side_px, ALWAYS_CRUMB_PX)
    return min(crumb_px, rules.largest_crumb_px)


def _by_size_class(size_px: Floats, amounts: Floats) -> Floats:
    """Sum the amounts into (SIZE_CLASSES,). A size beyond the classes counts in the nearest."""
    size_px = np.clip(size_px, EDGES_PX[0], EDGES_PX[-1])
    sums, _ = np.histogram(size_px, EDGES_PX, weights=amounts)
    return sums.astype(np.float32)
