"""Three-dimensional stones, dropped one by one onto a heap.

A stone is a unit ball cut by random planes, stretched along three axes and turned. Many shallow
cuts give a river pebble, a few deep ones a crushed rock.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.spatial.transform import Rotation

from estimators.simulation.noise import blobs
from estimators.values.arrays import Floats, Integers, Labels

SHAPES = 32
CUTS = 26
ROUGHNESS_MAP_PX = 256


@dataclass(frozen=True)
class Heap:
    """The top of a heap, seen from above, in pixels. `volumes[i]` belongs to label i + 1."""

    labels: Labels
    height: Floats
    slope: Floats
    volumes: Floats


def ellipsoid_axes(rng: np.random.Generator, sieve_sizes: Floats, flatness: float) -> Floats:
    """Half-axes (long, middle, short) of ellipsoids that just pass square holes of these sizes."""
    count = len(sieve_sizes)
    short = np.clip(rng.normal(flatness, 0.12, count), 0.25, 1)
    long = 1 + rng.gamma(2.2, 0.19, count)
    middle = sieve_sizes / np.sqrt(2 * (1 + short**2))
    return middle[:, None] * np.column_stack([long, np.ones(count), short])


def drop_stones(
    rng: np.random.Generator,
    shape: tuple[int, int],
    axes: Floats,
    centres: Floats,
    angularity: float,
    roughness: float,
) -> Heap:
    """Pile stones with the given half-axes at `centres` (x, y), the first one lowest."""
    count = len(axes)
    planes, reach = _shapes(rng, angularity)
    angles = np.column_stack([rng.normal(0, 0.3, (count, 2)), rng.uniform(0, 2 * np.pi, count)])
    turn = Rotation.from_euler("xyz", angles).as_matrix() if count else np.zeros((0, 3, 3))
    kinds = rng.integers(SHAPES, size=count)
    stretched = turn * (axes * reach[kinds, None])[:, None, :]
    size = (ROUGHNESS_MAP_PX, ROUGHNESS_MAP_PX)
    dents = np.stack([blobs(rng, size, 24) + 0.35 * blobs(rng, size, 7) for _ in "xy"], axis=-1)
    heap = Heap(
        np.zeros(shape, np.int32),
        np.zeros(shape, np.float32),
        np.zeros((*shape, 2), np.float32),
        4 / 3 * np.pi * axes.prod(axis=1),
    )
    _pile(
        heap.labels,
        heap.height,
        heap.slope,
        np.linalg.inv(stretched),
        np.linalg.norm(stretched[:, :2], axis=2) * (1 + 2 * roughness),
        centres,
        planes,
        kinds,
        (roughness * dents).astype(np.float32),
    )
    return heap


def _shapes(rng: np.random.Generator, angularity: float) -> tuple[Floats, Floats]:
    """Cutting planes (normal, distance), and the scale that restores each ball's volume."""
    normals = rng.standard_normal((SHAPES, CUTS, 3))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    depth = np.clip(angularity + rng.normal(0, 0.15, (SHAPES, 1)), 0, 1)
    distances = 1.04 - 0.42 * depth + rng.uniform(-0.1, 0.1, (SHAPES, CUTS))
    points = rng.uniform(-1, 1, (1500, 3))
    points = points[np.linalg.norm(points, axis=1) < 1]
    kept = (normals @ points.T <= distances[..., None]).all(axis=1).mean(axis=1)
    return np.dstack([normals, distances]), kept ** (-1 / 3)


@njit(cache=True, nogil=True)
def _pile(
    labels: Labels,
    height: Floats,
    slope: Floats,
    to_ball: Floats,
    extents: Floats,
    centres: Floats,
    planes: Floats,
    kinds: Integers,
    dents: Floats,
) -> None:
    rows, columns = labels.shape
    tops = np.empty((rows, columns), np.float32)
    for stone in range(len(kinds)):
        cx, cy = centres[stone]
        x0, x1 = max(int(cx - extents[stone, 0]), 0), min(int(cx + extents[stone, 0]) + 2, columns)
        y0, y1 = max(int(cy - extents[stone, 1]), 0), min(int(cy + extents[stone, 1]) + 2, rows)
        radius = min(extents[stone, 0], extents[stone, 1])
        m, cuts = to_ball[stone], planes[kinds[stone]]
        rest, covered = 0.0, 0
        for y in range(y0, y1):
            for x in range(x0, x1):
                u = (int((x - cx) / radius * 30) + 37 * stone) % ROUGHNESS_MAP_PX
                v = (int((y - cy) / radius * 30) + 91 * stone) % ROUGHNESS_MAP_PX
                dx, dy = x - cx + radius * dents[v, u, 0], y - cy + radius * dents[v, u, 1]
                bottom, top, _, _ = _chord(m, cuts, dx, dy)
                tops[y, x] = top if top > bottom else np.nan
                if top > bottom:
                    rest += height[y, x] - bottom
                    covered += 1
        # Resting on the mean of what is below, not on its peak, stands in for settling.
        rest /= max(covered, 1)
        for y in range(y0, y1):
            for x in range(x0, x1):
                if tops[y, x] + rest > height[y, x] or (labels[y, x] == 0 and tops[y, x] < np.inf):
                    _, _, gx, gy = _chord(m, cuts, x - cx, y - cy)
                    height[y, x] = max(tops[y, x] + rest, 0.0)
                    labels[y, x] = stone + 1
                    slope[y, x, 0], slope[y, x, 1] = gx, gy


@njit(cache=True, nogil=True, error_model="numpy")
def _chord(m: Floats, cuts: Floats, x: float, y: float) -> tuple[float, float, float, float]:
    """Where the vertical through (x, y) enters and leaves a stone, and the slope at the top."""
    p0, p1, p2 = m[0, 0] * x + m[0, 1] * y, m[1, 0] * x + m[1, 1] * y, m[2, 0] * x + m[2, 1] * y
    d0, d1, d2 = m[0, 2], m[1, 2], m[2, 2]
    a, b = d0 * d0 + d1 * d1 + d2 * d2, p0 * d0 + p1 * d1 + p2 * d2
    root = np.sqrt(max(b * b - a * (p0 * p0 + p1 * p1 + p2 * p2 - 1), 0.0))
    bottom, top = (-b - root) / a, (-b + root) / a
    n0, n1, n2 = p0 + top * d0, p1 + top * d1, p2 + top * d2
    for k in range(len(cuts) if root > 0 else 0):
        climb = cuts[k, 0] * d0 + cuts[k, 1] * d1 + cuts[k, 2] * d2
        z = (cuts[k, 3] - cuts[k, 0] * p0 - cuts[k, 1] * p1 - cuts[k, 2] * p2) / climb
        if climb < 0:
            bottom = max(bottom, z)
        elif z < top:
            top, n0, n1, n2 = z, cuts[k, 0], cuts[k, 1], cuts[k, 2]
    nx = n0 * m[0, 0] + n1 * m[1, 0] + n2 * m[2, 0]
    ny = n0 * m[0, 1] + n1 * m[1, 1] + n2 * m[2, 1]
    nz = max(n0 * d0 + n1 * d1 + n2 * d2, 0.2 * np.hypot(nx, ny), 1e-9)
    return bottom, top, -nx / nz, -ny / nz
