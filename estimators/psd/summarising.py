"""From a frame's outlines to its features, with the check that they explain the frame."""

import math

import numpy as np

from estimators.errors import Refusal
from estimators.psd.cells import UNEXPLAINED, Cells, Cover
from estimators.psd.depth import Volumes, volumes_by_first_network, volumes_in_load
from estimators.psd.features import EDGES_PX, RESOLVED_PX, SurfaceFeatures
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.particles import Particles
from estimators.psd.shapes import shape_sums
from estimators.psd.texture import MEASURES, texture_of
from estimators.values.arrays import Floats, Image

EMPTY_COVER = 0.01
"""Crumbs and flecks that cover less of the frame than this leave the belt empty."""
CRUMB_BY_SIDE = 0.05
CRUMB_PX = (20, 48)
"""A crumb is smaller than that share of the frame's shorter side, within these bounds."""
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
    pixel_mm: tuple[float, float],
    network: int,
    whole_load: bool,
) -> SurfaceFeatures:
    """With `whole_load`, the stones that lie hidden are added to the volumes."""
    mm_per_px = math.sqrt(pixel_mm[0] * pixel_mm[1])
    frame_mm2 = region.shape[0] * region.shape[1] * mm_per_px**2
    size_px = particles.size_mm / mm_per_px
    crumb_px = CRUMB_PX[0]
    if network != FIRST_NETWORK:
        crumb_px = np.clip(CRUMB_BY_SIDE * min(region.shape[:2]), *CRUMB_PX)
    has_stones = (
        particles.area_mm2.sum() >= EMPTY_COVER * frame_mm2 or size_px.max(initial=0) >= crumb_px
    )
    fines = cells.share_of(Cover.FINES)
    if not has_stones and fines < EMPTY_FINES:
        return SurfaceFeatures(
            mm_per_px=mm_per_px,
            frame_mm2=frame_mm2,
            particles=0,
            whole_load=whole_load,
            area_mm2=np.zeros(len(EDGES_PX) - 1, np.float32),
            volume_mm3=np.zeros(len(EDGES_PX) - 1, np.float32),
            texture=np.zeros(MEASURES, np.float32),
            network=network,
        )

    volumes = Volumes(particles.size_mm, particles.volume_mm3)
    if whole_load and network == FIRST_NETWORK:
        volumes = volumes_by_first_network(particles, frame_mm2)
    elif whole_load:
        volumes = volumes_in_load(particles, cells, mm_per_px, frame_mm2)
    unexplained_mm2 = None
    if cells.cover is not None:
        unexplained_mm2 = cells.share_of(*UNEXPLAINED) * frame_mm2
    return SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=frame_mm2,
        particles=len(size_px),
        whole_load=whole_load,
        area_mm2=_by_size_class(size_px, particles.area_mm2),
        volume_mm3=_by_size_class(volumes.size_mm / mm_per_px, volumes.volume_mm3),
        texture=texture_of(region, cells, size_px >= RESOLVED_PX),
        network=network,
        fines_mm2=fines * frame_mm2,
        unexplained_mm2=unexplained_mm2,
        unoutlined_mm2=cells.share_of(Cover.UNOUTLINED) * frame_mm2,
        largest_mm=float(particles.size_mm.max(initial=0)) or None,
        shape_sums=shape_sums(particles, RESOLVED_PX * mm_per_px),
    )


def _by_size_class(size_px: Floats, amounts: Floats) -> Floats:
    sums, _ = np.histogram(np.clip(size_px, EDGES_PX[0], EDGES_PX[-1]), EDGES_PX, weights=amounts)
    return sums.astype(np.float32)
