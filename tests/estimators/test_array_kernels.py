"""What works on whole arrays for speed, against the plain way of doing it cell by cell."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from estimators.psd.first_network.tracing import _owners
from estimators.psd.outlining.basins import drain
from estimators.psd.particles import _moments, _rim_lengths
from estimators.psd.runs import boxes_of

SEEDS = range(20)


def groups(count, firsts, seconds):
    links = coo_array((np.ones(len(firsts)), (firsts, seconds)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def basins_cell_by_cell(fields):
    rows, columns, _ = fields.shape
    cells = [cell for cell in np.ndindex(rows, columns) if fields[cell][0] > 0]
    goes_to = []
    for y, x in cells:
        towards = fields[y, x, 2:].astype(float)
        right, down = np.sign(towards) * (np.abs(towards) > 0.414 * np.abs(towards).max())
        neighbour = np.clip(y + down, 0, rows - 1), np.clip(x + right, 0, columns - 1)
        goes_to.append(cells.index(neighbour if neighbour in cells else (y, x)))
    basins = np.zeros((rows, columns), int)
    for cell, group in zip(cells, groups(len(cells), range(len(cells)), goes_to), strict=True):
        basins[cell] = group + 1
    return basins


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("seed", SEEDS)
def test_cells_that_lead_to_each_other_are_one_basin(seed, dtype):
    rng = np.random.default_rng(seed)
    fields = rng.uniform(-100, 100, (*rng.integers(1, 16, 2), 4))
    fields[..., 0] = np.minimum(fields[..., 0] + 80, 100)
    fields = fields.astype(dtype)
    expected = basins_cell_by_cell(fields)
    basins, count = drain(fields, 0)
    assert np.array_equal(basins, expected)
    assert count == expected.max()


@pytest.mark.parametrize("side", [3, 5, 9, 17, 20])
def test_a_whirl_of_any_length_is_one_basin(side):
    fields = np.zeros((side, side, 4), np.float32)
    fields[0, :-1] = 1, 0, 1, 0
    fields[:-1, -1] = 1, 0, 0, 1
    fields[-1, 1:] = 1, 0, -1, 0
    fields[1:, 0] = 1, 0, 0, -1
    assert drain(fields, 0)[1] == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_joined_basins_are_owned_by_their_lowest(seed):
    firsts, seconds = np.random.default_rng(seed).integers(1, 60, (2, 45))
    group = groups(60, firsts, seconds)
    assert _owners(59, firsts, seconds).tolist() == [list(group).index(own) for own in group]


@pytest.mark.parametrize("seed", SEEDS)
def test_boxes_moments_and_rims_are_those_of_the_cells(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 5, (9, 7), np.int32).repeat(rng.integers(1, 5, 7), axis=1)
    assert boxes_of(labels) == ndimage.find_objects(labels)

    moments = _moments(labels, 4)
    areas = moments[:, 0]
    outside_a_polygon = np.where(labels == 4, np.int32(-1), labels)
    rims = _rim_lengths(outside_a_polygon, areas)
    framed = np.pad(outside_a_polygon, 1, constant_values=-1)
    for label in (1, 2, 3):
        y, x = np.nonzero(labels == label)
        assert moments[label].tolist() == [len(x), x.sum(), y.sum(), x @ x, x @ y, y @ y]
        beside = framed[[y, y + 2, y + 1, y + 1], [x + 1, x + 1, x, x + 2]]
        others = beside[beside != label]
        stones = others[others > 0]
        larger = np.count_nonzero(areas[stones] > areas[label])
        assert rims[label].tolist() == [len(others), len(stones), larger, (others == -1).sum()]
