"""Frames of stones on a belt, with their true outlines and the sieve result of the whole load."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from estimators.simulation.minerals import PALETTES
from estimators.simulation.noise import blobs, log_uniform
from estimators.simulation.optics import Lamp
from estimators.simulation.rubble_photo import photograph_heap
from estimators.simulation.stones import drop_stones, ellipsoid_axes
from estimators.values.arrays import Floats, Image, Labels

SMALLEST_DRAWN_PX = 2.5
"""Smaller stones count in the sieve result, but are not drawn."""
SIZE_CLASSES = 120
DENSITY_CELLS = 32
"""How densely the stones lie varies over a grid of this many cells a side."""


@dataclass(frozen=True)
class Load:
    """What lies on the belt: a Rosin-Rammler grading, cut off at `top_mm`."""

    d63_mm: float = 20.0
    """The size that 63 % would pass without the cut-off."""
    uniformity: float = 1.5
    """The grading's exponent: the higher, the more alike the sizes."""
    top_mm: float = 63.0
    depth_mm: float = 8.0
    """Solid volume for each unit of belt area."""
    sinking: tuple[float, float] = (0.1, 1.2)
    """The range in which small stones' tendency to end up below varies from frame to frame."""
    lump_mm: float | None = None
    """The size of one further stone, which lies on top, in the middle of the frame."""

    def share_passing(self, size_mm: Floats) -> Floats:
        """Give the share of the volume, from 0 to 1, that passes each of the (sizes,)."""
        sizes = np.append(np.minimum(size_mm, self.top_mm), self.top_mm)
        uncut = 1 - np.exp(-((sizes / self.d63_mm) ** self.uniformity))
        return uncut[:-1] / uncut[-1]


@dataclass(frozen=True)
class SceneStyle:
    """How a load appears, whatever its sizes. Shares go from 0 to 1."""

    palette: str = "rubble"
    angularity: float = 0.8
    roughness: float = 0.02
    flatness: float = 0.7
    """These three shape the stones; see `drop_stones` and `ellipsoid_axes`."""
    variety: float = 0.5
    marking: float = 1.0
    """These two colour them; see `paint_stones`."""
    rubber: tuple[float, ...] = (0.12, 0.12, 0.13)
    wear: float = 0.4
    """The belt's colour, and how worn it is."""
    sand: float = 0.0
    """How deeply the stones are bedded in fines; at 0 the belt shows between them."""
    mud: float = 0.0
    """How far the fines are caked smooth, so that no grain tells them from a stone."""
    fines_brightness: float = 1.0
    """Of the fines, against stones of the same rock."""
    dust: float = 0.0
    clumping: float = 0.2
    """How unevenly the stones are spread."""
    rails: bool = False
    lamp: Lamp = field(default_factory=Lamp)
    blur_px: float = 0.6

    @classmethod
    def random(cls, rng: np.random.Generator) -> "SceneStyle":
        """Draw any style. Half are bedded in fines, and those are rounder and more often dusty."""
        is_bedded = rng.random() < 0.5
        rubber = _random_rubber(rng)
        if is_bedded and rng.random() < 0.5:
            palette = "river"
        else:
            palette = str(rng.choice(list(PALETTES)))
        style = cls(
            palette=palette,
            angularity=rng.uniform(0, 0.75 if is_bedded else 1.15),
            roughness=log_uniform(rng, 0.005, 0.06),
            flatness=rng.uniform(0.45, 0.85),
            variety=rng.uniform(0.15, 1.2),
            marking=log_uniform(rng, 0.5, 2),
            rubber=tuple(rubber),
            wear=rng.uniform(0.1, 1),
        )
        if is_bedded:
            style = replace(style, sand=rng.uniform(0.05, 1))
        chance_of_dust = 0.7 if is_bedded else 0.25
        if rng.random() < chance_of_dust:
            style = replace(style, dust=rng.uniform(0, 1))
        return replace(
            style,
            clumping=rng.uniform(0, 1.1),
            rails=rng.random() < 0.15,
            lamp=Lamp.random(rng),
            blur_px=rng.uniform(0.45, 0.9),
        )


def _random_rubber(rng: np.random.Generator) -> Floats:
    """Draw a belt's (3,) colour. Most belts are dark, and nearly grey."""
    is_coloured = rng.random() < 0.25
    tint = rng.normal(0, 0.35 if is_coloured else 0.05, 3)
    if rng.random() < 0.85:
        return log_uniform(rng, 0.05, 0.3) * np.exp(tint)
    return rng.uniform(0.3, 0.85) * np.exp(tint)


@dataclass(frozen=True)
class RubbleFrame:
    image: Image
    labels: Labels
    sizes_mm: Floats
    """The sieve size of every stone, hidden ones too; label i + 1 is stone i. Fines follow."""
    volumes_mm3: Floats
    look: SceneStyle


def sieve(frames: Sequence[RubbleFrame], sieves_mm: Sequence[float]) -> list[float]:
    """Give the percent passing each sieve that a faultless lab would find in all the frames."""
    sizes = np.concatenate([frame.sizes_mm for frame in frames])
    volumes = np.concatenate([frame.volumes_mm3 for frame in frames])
    return [float(100 * volumes[sizes <= mesh].sum() / volumes.sum()) for mesh in sieves_mm]


def rubble_frame(
    rng: np.random.Generator,
    shape: tuple[int, int],
    mm_per_px: float,
    load: Load,
    style: SceneStyle,
) -> RubbleFrame:
    """Draw the stones of a load, pile them up and photograph them."""
    # The load's volume is shared out among narrow classes of size.
    edges_px = np.geomspace(0.05, load.top_mm / mm_per_px, SIZE_CLASSES)
    lower_edges_px = np.append(edges_px[0], edges_px[:-1])
    class_sizes_px = np.sqrt(edges_px * lower_edges_px)
    load_px3 = load.depth_mm / mm_per_px * shape[0] * shape[1]
    class_volumes_px3 = np.diff(load.share_passing(edges_px * mm_per_px), prepend=0) * load_px3
    is_drawn = class_sizes_px >= SMALLEST_DRAWN_PX

    sizes_px = _stone_sizes(rng, class_sizes_px[is_drawn], class_volumes_px3[is_drawn], style)
    # Each stone lies anywhere within its class.
    class_ratio = edges_px[1] / edges_px[0]
    sizes_px *= class_ratio ** rng.uniform(-0.5, 0.5, len(sizes_px))
    sizes_px = _lowest_first(rng, sizes_px, load)
    if load.lump_mm:
        sizes_px = np.append(sizes_px, load.lump_mm / mm_per_px)

    axes_px = ellipsoid_axes(rng, sizes_px, style.flatness)
    centres_px = _scatter(rng, shape, len(sizes_px), style.clumping)
    if load.lump_mm:
        centres_px[-1] = (shape[1] / 2, shape[0] / 2)
    heap = drop_stones(rng, shape, axes_px, centres_px, style.angularity, style.roughness)
    photo = photograph_heap(rng, heap, style)
    return RubbleFrame(
        image=photo.image,
        labels=photo.labels,
        sizes_mm=np.append(sizes_px, class_sizes_px[~is_drawn]) * mm_per_px,
        volumes_mm3=np.append(heap.volumes_px3, class_volumes_px3[~is_drawn]) * mm_per_px**3,
        look=style,
    )


def _stone_sizes(
    rng: np.random.Generator, class_sizes_px: Floats, class_volumes_px3: Floats, style: SceneStyle
) -> Floats:
    """Draw enough stones to fill the (classes,) volumes, and give their (stones,) sizes."""
    unit_axes = ellipsoid_axes(rng, np.ones(500), style.flatness)
    unit_volume = 4 / 3 * np.pi * unit_axes.prod(axis=1).mean()
    counts = rng.poisson(class_volumes_px3 / (unit_volume * class_sizes_px**3))
    return np.repeat(class_sizes_px, counts)


def _lowest_first(rng: np.random.Generator, sizes_px: Floats, load: Load) -> Floats:
    """Order the stones as they are laid down. Shaking lets the small ones sink, more or less."""
    least_sinking, most_sinking = load.sinking
    sinking = rng.uniform(least_sinking, most_sinking)
    levels = np.log(sizes_px) * sinking + rng.normal(0, 0.5, len(sizes_px))
    return sizes_px[np.argsort(levels)]


def _scatter(
    rng: np.random.Generator, shape: tuple[int, int], count: int, clumping: float
) -> Floats:
    """Draw (count, xy) places in pixels."""
    clumps = blobs(rng, (DENSITY_CELLS, DENSITY_CELLS), 10).astype(float)
    density = np.exp(clumping * clumps).ravel()
    cells = rng.choice(density.size, count, p=density / density.sum())
    corners = np.column_stack([cells % DENSITY_CELLS, cells // DENSITY_CELLS])
    height, width = shape
    return (corners + rng.random((count, 2))) / DENSITY_CELLS * (width, height)


def random_frame(rng: np.random.Generator, side_px: int) -> RubbleFrame:
    """Draw a frame at 1 mm a pixel, from everything that the simulator can show."""
    has_boulders = rng.random() >= 0.87
    d63_mm = log_uniform(rng, 120, 450) if has_boulders else log_uniform(rng, 16, 120)
    is_empty = rng.random() < 0.03
    layers = 0 if is_empty else 0.05 + 1.5 * rng.random() ** 1.5
    load = Load(
        d63_mm,
        uniformity=log_uniform(rng, 1.3, 4.5),
        top_mm=min(3 * d63_mm, 520),
        depth_mm=0.6 * d63_mm * layers,
    )
    return rubble_frame(rng, (side_px, side_px), 1.0, load, SceneStyle.random(rng))


def random_gravel(rng: np.random.Generator, side_px: int) -> RubbleFrame:
    """Draw the hardest kind of frame: dusty pebbles in sand or mud, under a flat, soft light."""
    d63_mm = log_uniform(rng, 22, 110)
    load = Load(
        d63_mm,
        uniformity=rng.uniform(1.1, 2.2),
        top_mm=3 * d63_mm,
        depth_mm=d63_mm * rng.uniform(0.08, 0.5),
        sinking=(0.6, 1.2),
    )
    style = replace(
        SceneStyle.random(rng),
        palette=str(rng.choice(["river", "river", "river", "granite", "limestone", "rubble"])),
        angularity=rng.uniform(0, 0.7),
        flatness=rng.uniform(0.35, 0.75),
        variety=rng.uniform(0.25, 0.85),
        marking=log_uniform(rng, 0.5, 1.5),
        sand=rng.uniform(0.45, 1.2),
        mud=rng.uniform(0, 0.9),
        dust=rng.uniform(0.1, 1),
        lamp=replace(Lamp.random(rng), ambient=rng.uniform(0.55, 0.9), crevice=rng.uniform(0, 0.7)),
        blur_px=rng.uniform(0.6, 1.3),
    )
    return rubble_frame(rng, (side_px, side_px), 1.0, load, style)


def random_muck(rng: np.random.Generator, side_px: int) -> RubbleFrame:
    """Draw flat, angular chips of one rock in their own fines, lit from near the camera."""
    d63_mm = log_uniform(rng, 20, 160)
    is_all_sand = rng.random() < 0.15
    layers = 0 if is_all_sand else rng.uniform(0.04, 0.5)
    load = Load(
        d63_mm,
        uniformity=rng.uniform(0.9, 2.2),
        top_mm=3 * d63_mm,
        depth_mm=d63_mm * layers,
        sinking=(0.6, 1.2),
    )
    lamp = replace(
        Lamp.random(rng),
        elevation=rng.uniform(1.1, 1.57),
        ambient=rng.uniform(0.05, 0.6),
        crevice=rng.uniform(0, 0.6),
    )
    style = replace(
        SceneStyle.random(rng),
        palette=str(rng.choice(["granite", "limestone", "basalt", "ore"])),
        angularity=rng.uniform(0.7, 1.15),
        flatness=rng.uniform(0.25, 0.6),
        variety=rng.uniform(0.05, 0.6),
        marking=log_uniform(rng, 0.7, 3),
        sand=rng.uniform(0.2, 1.1),
        mud=rng.uniform(0, 0.5) ** 2,
        fines_brightness=log_uniform(rng, 0.7, 2.5),
        dust=rng.uniform(0, 1),
        rails=False,
        lamp=lamp,
    )
    return rubble_frame(rng, (side_px, side_px), 1.0, load, style)
