"""Three-dimensional stones, dropped one by one onto a heap.

A stone is a unit ball cut by random planes, stretched along three axes and turned. Many shallow
cuts give a river pebble, a few deep ones a crushed rock.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from estimators.compute.compiling import compiled
from estimators.simulation.noise import blobs
from estimators.values.arrays import Floats, Integers, Labels

SHAPES = 32
"""The stones of a heap share this many cut balls."""
CUTS = 26
DENT_MAP_PX = 256
DENT_MAP_PX_PER_RADIUS = 30


@dataclass(frozen=True)
class Heap:
    """The top of a heap, seen from above."""

    labels: Labels
    height: Floats
    """(height, width), in pixels."""
    slope: Floats
    """(height, width, xy)."""
    volumes_px3: Floats
    """(stones,), hidden ones too. Stone i has label i + 1."""


def ellipsoid_axes(rng: np.random.Generator, sieve_sizes: Floats, flatness: float) -> Floats:
    """Draw ellipsoids that just pass square holes of the (stones,) sizes.

    Gives (stones, 3) half-axes in the same unit: long, middle and short. `flatness` is the usual
    ratio of short to middle.
    """
    count = len(sieve_sizes)
    short_ratio = np.clip(rng.normal(flatness, 0.12, count), 0.25, 1)
    long_ratio = 1 + rng.gamma(2.2, 0.19, count)
    # A flat stone passes along the hole's diagonal.
    middle = sieve_sizes / np.sqrt(2 * (1 + short_ratio**2))
    return middle[:, None] * np.column_stack([long_ratio, np.ones(count), short_ratio])


def drop_stones(
    rng: np.random.Generator,
    shape: tuple[int, int],
    axes_px: Floats,
    centres_px: Floats,
    angularity: float,
    roughness: float,
) -> Heap:
    """Pile stones of (stones, 3) half-axes at the (stones, xy) centres, the first one lowest.

    `angularity` says how deep the cuts go, and `roughness` how far an outline is dented, in radii.
    """
    count = len(axes_px)
    cuts, scales = _cut_balls(rng, angularity)
    rotations = _rotations(rng, count)
    shape_of_stone = rng.integers(SHAPES, size=count)
    scaled_axes_px = axes_px * scales[shape_of_stone, None]
    ball_to_stone = rotations * scaled_axes_px[:, None, :]
    half_extents_px = np.linalg.norm(ball_to_stone[:, :2], axis=2) * (1 + 2 * roughness)
    dents = np.dstack([_dent_field(rng), _dent_field(rng)])

    heap = Heap(
        labels=np.zeros(shape, np.int32),
        height=np.zeros(shape, np.float32),
        slope=np.zeros((*shape, 2), np.float32),
        volumes_px3=4 / 3 * np.pi * axes_px.prod(axis=1),
    )
    _pile(
        heap.labels,
        heap.height,
        heap.slope,
        np.linalg.inv(ball_to_stone),
        half_extents_px,
        centres_px,
        cuts,
        shape_of_stone,
        (roughness * dents).astype(np.float32),
    )
    return heap


def _cut_balls(rng: np.random.Generator, angularity: float) -> tuple[Floats, Floats]:
    """Draw the planes that cut each unit ball, and find the scale that restores its volume.

    The planes are (`SHAPES`, `CUTS`, 4), each a normal and a distance. The scales are (`SHAPES`,).
    """
    normals = rng.standard_normal((SHAPES, CUTS, 3))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    depth = np.clip(angularity + rng.normal(0, 0.15, (SHAPES, 1)), 0, 1)
    distances = 1.04 - 0.42 * depth + rng.uniform(-0.1, 0.1, (SHAPES, CUTS))

    # What is left of a ball is measured by random points in it.
    points = rng.uniform(-1, 1, (1500, 3))
    points = points[np.linalg.norm(points, axis=1) < 1]
    is_kept = (normals @ points.T <= distances[..., None]).all(axis=1)
    kept_share = is_kept.mean(axis=1)
    return np.dstack([normals, distances]), kept_share ** (-1 / 3)


def _rotations(rng: np.random.Generator, count: int) -> Floats:
    """Draw (count, 3, 3) rotations of stones that lie nearly flat, and point in any direction."""
    tilts = rng.normal(0, 0.3, (count, 2))
    headings = rng.uniform(0, 2 * np.pi, count)
    if count == 0:
        return np.zeros((0, 3, 3))
    return Rotation.from_euler("xyz", np.column_stack([tilts, headings])).as_matrix()


def _dent_field(rng: np.random.Generator) -> Floats:
    shape = (DENT_MAP_PX, DENT_MAP_PX)
    return blobs(rng, shape, 24) + 0.35 * blobs(rng, shape, 7)


@compiled()
def _pile(
    labels: Labels,
    height: Floats,
    slope: Floats,
    stone_to_ball: Floats,
    half_extents_px: Floats,
    centres_px: Floats,
    cuts_by_shape: Floats,
    shape_of_stone: Integers,
    dents: Floats,
) -> None:
    """Lay each stone in turn onto the heap's `labels`, `height` and `slope`, in place.

    `stone_to_ball` is (stones, 3, 3), `half_extents_px` is (stones, xy), and `dents` is a map of
    (`DENT_MAP_PX`, `DENT_MAP_PX`, xy) shifts in radii.
    """
    rows, columns = labels.shape
    tops = np.empty((rows, columns), np.float32)
    for stone in range(len(shape_of_stone)):
        centre_x, centre_y = centres_px[stone]
        half_width, half_height = half_extents_px[stone]
        first_x = max(int(centre_x - half_width), 0)
        first_y = max(int(centre_y - half_height), 0)
        end_x = min(int(centre_x + half_width) + 2, columns)
        end_y = min(int(centre_y + half_height) + 2, rows)
        radius = min(half_width, half_height)
        to_ball = stone_to_ball[stone]
        cuts = cuts_by_shape[shape_of_stone[stone]]

        # First find the stone's top at each pixel, and how far it must be lifted.
        lift = 0.0
        covered_px = 0
        for y in range(first_y, end_y):
            for x in range(first_x, end_x):
                dx = x - centre_x
                dy = y - centre_y
                # Each stone reads another part of the map.
                u = (int(dx / radius * DENT_MAP_PX_PER_RADIUS) + 37 * stone) % DENT_MAP_PX
                v = (int(dy / radius * DENT_MAP_PX_PER_RADIUS) + 91 * stone) % DENT_MAP_PX
                dx += radius * dents[v, u, 0]
                dy += radius * dents[v, u, 1]
                bottom, top, _, _ = _vertical_chord(to_ball, cuts, dx, dy)
                if top > bottom:
                    tops[y, x] = top
                    lift += height[y, x] - bottom
                    covered_px += 1
                else:
                    tops[y, x] = np.nan
        # Resting on the mean of what is below, not on its peak, stands in for settling.
        lift /= max(covered_px, 1)

        # Then draw it wherever it lies above the heap, or on bare belt.
        for y in range(first_y, end_y):
            for x in range(first_x, end_x):
                if np.isnan(tops[y, x]):
                    continue
                if tops[y, x] + lift > height[y, x] or labels[y, x] == 0:
                    _, _, slope_x, slope_y = _vertical_chord(
                        to_ball, cuts, x - centre_x, y - centre_y
                    )
                    height[y, x] = max(tops[y, x] + lift, 0.0)
                    labels[y, x] = stone + 1
                    slope[y, x, 0] = slope_x
                    slope[y, x, 1] = slope_y


@compiled(error_model="numpy")
def _vertical_chord(
    to_ball: Floats, cuts: Floats, x: float, y: float
) -> tuple[float, float, float, float]:
    """Find where the vertical through (x, y), counted from a stone's centre, meets the stone.

    Gives the heights of the bottom and the top, and the top's slopes in x and y. A top that is not
    above the bottom is a miss. Vectors are written out, since small arrays are slow in numba.
    """
    # In the unit ball's space, the vertical is the line p + z d.
    p0 = to_ball[0, 0] * x + to_ball[0, 1] * y
    p1 = to_ball[1, 0] * x + to_ball[1, 1] * y
    p2 = to_ball[2, 0] * x + to_ball[2, 1] * y
    d0 = to_ball[0, 2]
    d1 = to_ball[1, 2]
    d2 = to_ball[2, 2]

    # It meets the ball where a z^2 + 2 b z + c = 0, and n is the normal at the top.
    a = d0 * d0 + d1 * d1 + d2 * d2
    b = p0 * d0 + p1 * d1 + p2 * d2
    c = p0 * p0 + p1 * p1 + p2 * p2 - 1
    root = np.sqrt(max(b * b - a * c, 0.0))
    bottom = (-b - root) / a
    top = (-b + root) / a
    n0 = p0 + top * d0
    n1 = p1 + top * d1
    n2 = p2 + top * d2

    # A cut that faces down may raise the bottom, and one that faces up may lower the top.
    if root > 0:
        for cut in range(len(cuts)):
            upward = cuts[cut, 0] * d0 + cuts[cut, 1] * d1 + cuts[cut, 2] * d2
            z = (cuts[cut, 3] - cuts[cut, 0] * p0 - cuts[cut, 1] * p1 - cuts[cut, 2] * p2) / upward
            if upward < 0:
                bottom = max(bottom, z)
            elif z < top:
                top = z
                n0 = cuts[cut, 0]
                n1 = cuts[cut, 1]
                n2 = cuts[cut, 2]

    # The normal goes back into the image's space, where no slope may be steeper than 5.
    normal_x = n0 * to_ball[0, 0] + n1 * to_ball[1, 0] + n2 * to_ball[2, 0]
    normal_y = n0 * to_ball[0, 1] + n1 * to_ball[1, 1] + n2 * to_ball[2, 1]
    normal_z = max(n0 * d0 + n1 * d1 + n2 * d2, 0.2 * np.hypot(normal_x, normal_y), 1e-9)
    return bottom, top, -normal_x / normal_z, -normal_y / normal_z
