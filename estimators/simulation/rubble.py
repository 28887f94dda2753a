"""Frames of stones on a belt, with their true outlines and the sieve result of the whole load."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from estimators.simulation.belt import cake, rail, sand_bed, worn_belt
from estimators.simulation.minerals import PALETTES, paint_stones
from estimators.simulation.noise import blend, blobs, fractal, log_uniform, ramp
from estimators.simulation.optics import Lamp, illuminate, photograph
from estimators.simulation.stones import drop_stones, ellipsoid_axes
from estimators.values.arrays import Floats, Image, Labels

SMALLEST_DRAWN_PX = 2.5


@dataclass(frozen=True)
class Load:
    """What lies on the belt: a Rosin-Rammler grading, cut off at `top_mm`."""

    d63_mm: float = 20.0
    uniformity: float = 1.5
    top_mm: float = 63.0
    depth_mm: float = 8.0
    """Solid volume for each unit of belt area."""
    sinking: tuple[float, float] = (0.1, 1.2)
    """The range in which small stones' tendency to end up below varies from frame to frame."""

    def share_passing(self, size_mm: Floats) -> Floats:
        sizes = np.append(np.minimum(size_mm, self.top_mm), self.top_mm)
        uncut = 1 - np.exp(-((sizes / self.d63_mm) ** self.uniformity))
        return uncut[:-1] / uncut[-1]


@dataclass(frozen=True)
class Look:
    """How a load appears, whatever its sizes. Shares go from 0 to 1."""

    palette: str = "rubble"
    angularity: float = 0.8
    roughness: float = 0.02
    flatness: float = 0.7
    variety: float = 0.5
    marking: float = 1.0
    rubber: tuple[float, ...] = (0.12, 0.12, 0.13)
    wear: float = 0.4
    sand: float = 0.0
    """How deeply the stones are bedded in fines; at 0 the belt shows between them."""
    mud: float = 0.0
    """How far the fines are caked smooth, so that no grain tells them from a stone."""
    fines_brightness: float = 1.0
    """Of the fines, against stones of the same rock."""
    dust: float = 0.0
    clumping: float = 0.2
    rails: bool = False
    lamp: Lamp = field(default_factory=Lamp)
    blur_px: float = 0.6

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Look":
        bedded = rng.random() < 0.5
        hue = rng.normal(0, 0.35 if rng.random() < 0.25 else 0.05, 3)
        level = log_uniform(rng, 0.05, 0.3) if rng.random() < 0.85 else rng.uniform(0.3, 0.85)
        return cls(
            palette="river" if bedded and rng.random() < 0.5 else str(rng.choice([*PALETTES])),
            angularity=rng.uniform(0, 0.75 if bedded else 1.15),
            roughness=log_uniform(rng, 0.005, 0.06),
            flatness=rng.uniform(0.45, 0.85),
            variety=rng.uniform(0.15, 1.2),
            marking=log_uniform(rng, 0.5, 2),
            rubber=tuple(level * np.exp(hue)),
            wear=rng.uniform(0.1, 1),
            sand=rng.uniform(0.05, 1) if bedded else 0,
            dust=rng.uniform(0, 1) if rng.random() < (0.7 if bedded else 0.25) else 0,
            clumping=rng.uniform(0, 1.1),
            rails=rng.random() < 0.15,
            lamp=Lamp.random(rng),
            blur_px=rng.uniform(0.45, 0.9),
        )


@dataclass(frozen=True)
class RubbleFrame:
    image: Image
    labels: Labels
    sizes_mm: Floats
    """The sieve size of every stone, hidden ones too; label i + 1 is stone i. Fines follow."""
    volumes_mm3: Floats
    look: Look


def sieve(frames: Sequence[RubbleFrame], sieves_mm: Sequence[float]) -> list[float]:
    """The percent passing that a faultless lab would find in all the frames' material."""
    sizes = np.concatenate([frame.sizes_mm for frame in frames])
    volumes = np.concatenate([frame.volumes_mm3 for frame in frames])
    return [float(100 * volumes[sizes <= mesh].sum() / volumes.sum()) for mesh in sieves_mm]


def rubble_frame(
    rng: np.random.Generator, shape: tuple[int, int], mm_per_px: float, load: Load, look: Look
) -> RubbleFrame:
    edges_px = np.geomspace(0.05, load.top_mm / mm_per_px, 120)
    class_px = np.sqrt(edges_px * np.append(edges_px[0], edges_px[:-1]))
    class_volumes = np.diff(load.share_passing(edges_px * mm_per_px), prepend=0) * (
        load.depth_mm / mm_per_px * shape[0] * shape[1]
    )
    drawn = class_px >= SMALLEST_DRAWN_PX
    unit_volume = 4 / 3 * np.pi * ellipsoid_axes(rng, np.ones(500), look.flatness).prod(1).mean()
    counts = rng.poisson(class_volumes[drawn] / (unit_volume * class_px[drawn] ** 3))
    sizes_px = np.repeat(class_px[drawn], counts)
    sizes_px *= (edges_px[1] / edges_px[0]) ** rng.uniform(-0.5, 0.5, len(sizes_px))
    # Shaking lets small stones sink, so they are laid down first, more or less.
    order = np.log(sizes_px) * rng.uniform(*load.sinking) + rng.normal(0, 0.5, len(sizes_px))
    sizes_px = sizes_px[np.argsort(order)]
    heap = drop_stones(
        rng,
        shape,
        ellipsoid_axes(rng, sizes_px, look.flatness),
        _scatter(rng, shape, len(sizes_px), look.clumping),
        look.angularity,
        look.roughness,
    )
    image, labels = _render(rng, heap.labels, heap.height, heap.slope, look)
    return RubbleFrame(
        image,
        labels,
        np.append(sizes_px, class_px[~drawn]) * mm_per_px,
        np.append(heap.volumes, class_volumes[~drawn]) * mm_per_px**3,
        look,
    )


def _scatter(
    rng: np.random.Generator, shape: tuple[int, int], count: int, clumping: float
) -> Floats:
    density = np.exp(clumping * blobs(rng, (32, 32), 10).astype(float)).ravel()
    cells = rng.choice(density.size, count, p=density / density.sum())
    corners = np.column_stack([cells % 32, cells // 32])
    return (corners + rng.random((count, 2))) / 32 * shape[::-1]


def _render(
    rng: np.random.Generator, labels: Labels, height: Floats, slope: Floats, look: Look
) -> tuple[Image, Labels]:
    shape = (labels.shape[0], labels.shape[1])
    colour, bumps = paint_stones(rng, labels, look.palette, look.variety, look.marking)
    slope = slope + bumps
    fines = np.mean(PALETTES[look.palette], axis=0) * rng.uniform(0.6, 1.05)
    fines *= look.fines_brightness
    fines *= np.array([1.07, 1.0, 0.8]) ** rng.uniform(-0.3, 1.5)
    ground = worn_belt(rng, shape, np.array(look.rubber), fines, look.wear)
    bare = labels == 0
    ground_height = np.zeros_like(height)
    if look.sand:
        ground, relief = sand_bed(rng, shape, fines)
        if look.mud:
            ground, relief = cake(rng, ground, relief, look.mud)
        reach = int(log_uniform(rng, 15, 70))
        level = cv2.blur(cv2.blur(height, (reach, reach)), (reach, reach))
        ground_height = 0.85 * look.sand * level + 0.3 * relief * (1 + 2 * bare)
        ground_height = cv2.GaussianBlur(ground_height, (0, 0), 0.6)
        bare |= ground_height > height + 1
    if look.dust:
        film = ramp(fractal(rng, shape, log_uniform(rng, 10, 90), 0.75), -1, rng.uniform(1.5, 4))
        colour = blend(colour, ground if look.sand else fines, 0.85 * look.dust * film)
    colour[bare], slope[bare] = ground[bare], np.dstack([*np.gradient(ground_height)][::-1])[bare]
    scene = illuminate(colour, np.where(bare, ground_height, height), slope, look.lamp)
    labels = np.where(bare, 0, labels)
    if look.rails:
        columns, metal = rail(rng, shape)
        scene[:, columns], labels[:, columns] = metal, 0
    return photograph(rng, 1.1 * scene, look.blur_px), labels


def random_frame(rng: np.random.Generator, side_px: int) -> RubbleFrame:
    """A frame at 1 mm a pixel, drawn from everything that the simulator can show."""
    d63 = log_uniform(rng, 16, 120) if rng.random() < 0.87 else log_uniform(rng, 120, 450)
    layers = 0 if rng.random() < 0.03 else 0.05 + 1.5 * rng.random() ** 1.5
    load = Load(d63, log_uniform(rng, 1.3, 4.5), min(3 * d63, 520), depth_mm=0.6 * d63 * layers)
    return rubble_frame(rng, (side_px, side_px), 1.0, load, Look.random(rng))


def random_gravel(rng: np.random.Generator, side_px: int) -> RubbleFrame:
    """The hardest kind of frame: dusty pebbles bedded in sand or mud, under a flat, soft light."""
    d63 = log_uniform(rng, 22, 110)
    load = Load(d63, rng.uniform(1.1, 2.2), 3 * d63, d63 * rng.uniform(0.08, 0.5), (0.6, 1.2))
    look = replace(
        Look.random(rng),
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
    return rubble_frame(rng, (side_px, side_px), 1.0, load, look)


def random_muck(rng: np.random.Generator, side_px: int) -> RubbleFrame:
    """Flat, angular chips of one rock in their own fines, lit from near the camera; or all sand."""
    d63 = log_uniform(rng, 20, 160)
    layers = 0 if rng.random() < 0.15 else rng.uniform(0.04, 0.5)
    load = Load(d63, rng.uniform(0.9, 2.2), 3 * d63, d63 * layers, (0.6, 1.2))
    lamp = replace(
        Lamp.random(rng),
        elevation=rng.uniform(1.1, 1.57),
        ambient=rng.uniform(0.05, 0.6),
        crevice=rng.uniform(0, 0.6),
    )
    look = replace(
        Look.random(rng),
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
    return rubble_frame(rng, (side_px, side_px), 1.0, load, look)
