"""From a frame's outlines to its features, with the check that they explain the frame."""

import math

import numpy as np

from estimators.arrays import Floats, Image
from estimators.errors import Refusal
from estimators.psd.cells import Cells, Cover
from estimators.psd.features import EDGES_PX, RESOLVED_PX, SurfaceFeatures
from estimators.psd.particles import Particles
from estimators.psd.shapes import shape_sums
from estimators.psd.texture import MEASURES, texture_of

EMPTY_COVER = 0.01
EMPTY_LARGEST_PX = 20
"""Less cover than the one, with no stone as large as the other, is crumbs on an empty belt."""
EMPTY_FINES = 0.03
"""Fines on less of the frame than this are dust, unless there are stones too."""
MOST_UNEXPLAINED = 0.5
"""Of the load. A frame with more is refused."""
LEAST_LOAD = 0.05
"""Of the frame. An unexplained patch that is smaller is a mark on the belt."""


def check_explained(cells: Cells) -> None:
    """Raise `Refusal` if most of what is not belt is neither outlined nor fines."""
    foreign = cells.share_of(Cover.FOREIGN)
    unexplained = cells.share_of(Cover.UNEXPLAINED)
    explained = cells.share_of(Cover.OUTLINED) + cells.share_of(Cover.FINES)
    if foreign + unexplained < LEAST_LOAD:
        return
    share = (foreign + unexplained) / (foreign + unexplained + explained)
    if share <= MOST_UNEXPLAINED:
        return
    if foreign > unexplained:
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
    size_px = np.clip(particles.size_mm / mm_per_px, EDGES_PX[0], EDGES_PX[-1])
    has_stones = (
        particles.area_mm2.sum() >= EMPTY_COVER * frame_mm2
        or size_px.max(initial=0) >= EMPTY_LARGEST_PX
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

    volumes = particles.volume_mm3
    if whole_load:
        volumes = volumes / _chance_to_be_seen(particles, frame_mm2, network)
    unexplained_mm2 = None
    if cells.cover is not None:
        unexplained = cells.share_of(Cover.UNEXPLAINED) + cells.share_of(Cover.FOREIGN)
        unexplained_mm2 = unexplained * frame_mm2
    return SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=frame_mm2,
        particles=len(size_px),
        whole_load=whole_load,
        area_mm2=_by_size_class(size_px, particles.area_mm2),
        volume_mm3=_by_size_class(size_px, volumes),
        texture=texture_of(region, cells, size_px >= RESOLVED_PX),
        network=network,
        fines_mm2=fines * frame_mm2,
        unexplained_mm2=unexplained_mm2,
        largest_mm=float(particles.size_mm.max(initial=0)) or None,
        shape_sums=shape_sums(particles, RESOLVED_PX * mm_per_px),
    )


def _by_size_class(size_px: Floats, amounts: Floats) -> Floats:
    sums, _ = np.histogram(size_px, EDGES_PX, weights=amounts)
    return sums.astype(np.float32)


def _chance_to_be_seen(particles: Particles, frame_mm2: float, network: int) -> Floats:
    """A stone may lie under a larger one, so the chance falls as the larger ones cover more."""
    order = np.argsort(-particles.size_mm)
    uncovered = np.empty(len(order))
    areas = particles.area_mm2[order]
    uncovered[order] = 1 - (np.cumsum(areas) - areas) / frame_mm2
    return np.maximum(uncovered, 0.01) ** 0.25
