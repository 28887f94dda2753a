"""Basins: the cells that drain to one centre. A small stone has one, and a large one several."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.psd.numbering import new_numbers
from estimators.psd.outlining.fields import BODY, RIM, TOWARDS_X, TOWARDS_Y, chance
from estimators.psd.runs import Runs, changes_in
from estimators.values.arrays import Floats, Integers, Labels

TAN_22_5_DEGREES = 0.414
"""A direction leads to the nearest of the eight neighbours, which lie 45 degrees apart."""
_DOUBLINGS = 3
"""So often the stride along the paths is doubled, before the cells left behind are dropped."""
_BASIN_BITS = 32
"""A pair of basins is one integer, in which the lower basin is shifted by this."""


def drain(fields: Floats, body_from: float) -> tuple[Labels, int]:
    """Follow each cell's direction until the path ends or runs in a loop.

    From (rows, columns, FIELDS), give each cell's basin and the number of basins, which count in
    reading order. A cell whose body is not above `body_from` has basin 0.
    """
    planes = cv2.split(fields)
    cells = np.flatnonzero(planes[BODY] > body_from)
    goes_to = _next_cells(cells, planes[TOWARDS_X], planes[TOWARDS_Y])
    on_loops, reaches = _ends_of_paths(goes_to)
    loop_of = _lowest_of_each_loop(np.searchsorted(on_loops, goes_to[on_loops]))

    first_to_reach = np.full(len(on_loops), len(cells))
    np.minimum.at(first_to_reach, reaches, np.arange(len(cells)))
    first_of_basin = first_to_reach.copy()
    np.minimum.at(first_of_basin, loop_of, first_to_reach)
    firsts, basin_of = np.unique(first_of_basin[loop_of], return_inverse=True)

    basins = np.zeros(fields.shape[:2], np.int32)
    basins.ravel()[cells] = (basin_of + 1).astype(np.int32).take(reaches)
    return basins, len(firsts)


def _next_cells(cells: Integers, towards_x: Floats, towards_y: Floats) -> Integers:
    """Give the place in `cells` of the neighbour that each of them points to."""
    least = np.float32(TAN_22_5_DEGREES) * np.maximum(np.abs(towards_x), np.abs(towards_y))
    if towards_x.dtype == np.int8:
        least = least.astype(np.int8)  # Whole numbers compare the same with this, and sooner.
    right = _steps_along_rows(towards_x, least)
    down = _steps_along_rows(towards_y.T, least.T).T
    offsets = down * np.int32(towards_x.shape[1])
    offsets += right

    own_places = np.arange(len(cells), dtype=np.int32)
    places = np.full(towards_x.size, -1, np.int32)
    places[cells] = own_places
    goes_to = places.take(cells + offsets.take(cells))
    # A path never leaves the stones. Staying in place ends it.
    np.copyto(goes_to, own_places, where=goes_to < 0)
    return goes_to.astype(np.intp)


def _steps_along_rows(towards: Floats, least: Floats) -> Integers:
    """Give 1 or -1 where the direction exceeds `least`, unless that leads out of the image."""
    forwards = towards > least
    backwards = towards < -least
    forwards[:, -1] = False
    backwards[:, 0] = False
    return forwards.view(np.int8) - backwards.view(np.int8)


def _ends_of_paths(goes_to: Integers) -> tuple[Integers, Integers]:
    """List the cells that lie on loops, and give the place in that list of one that each reaches.

    A cell that stays where it is, is a loop too.
    """
    for _ in range(_DOUBLINGS):
        goes_to = goes_to.take(goes_to)
    is_reached = np.zeros(len(goes_to), bool)
    is_reached[goes_to] = True
    reached = np.flatnonzero(is_reached)
    if len(reached) == len(goes_to):
        return reached, reached
    # Paths run together, so few cells are reached, and only those are followed further.
    places = np.empty(len(goes_to), np.intp)
    places[reached] = np.arange(len(reached))
    on_loops, reaches = _ends_of_paths(places.take(goes_to.take(reached)))
    places[reached] = reaches
    return reached[on_loops], places.take(goes_to)


def _lowest_of_each_loop(goes_to: Integers) -> Integers:
    """Give each cell the lowest one of its loop. All of them lie on loops."""
    lowest = np.arange(len(goes_to))
    while (lowest[goes_to] < lowest).any():
        lowest = np.minimum(lowest, lowest[goes_to])
        goes_to = goes_to[goes_to]
    return lowest


@dataclass(frozen=True)
class Borders:
    """The borders between basins. Each array has an entry for each pair of basins that touch."""

    first: Integers
    second: Integers
    length: Integers
    """In sides of cells."""
    rim: Floats
    """The chance of a rim, summed along the border."""

    @classmethod
    def between(cls, basins: Labels, fields: Floats, logit_step: float) -> "Borders":
        """Find the borders. `logit_step` is the logit that 1 stands for in the fields."""
        pair_at_place, rim_at_place = _touching(basins, fields, logit_step)
        pairs, border_at_place, lengths = np.unique(
            pair_at_place, return_inverse=True, return_counts=True
        )
        return cls(
            first=pairs >> _BASIN_BITS,
            second=pairs & (2**_BASIN_BITS - 1),
            length=lengths,
            rim=np.bincount(border_at_place, weights=rim_at_place),
        )


def _touching(basins: Labels, fields: Floats, logit_step: float) -> tuple[Integers, Floats]:
    """List the places where two basins touch: the pair of basins, and the chance of a rim."""
    here, there = changes_in(basins)
    basin_here = basins.take(here)
    basin_there = basins.take(there)
    lower = np.minimum(basin_here, basin_there)
    higher = np.maximum(basin_here, basin_there)
    touching = np.flatnonzero(lower)
    pairs = (lower[touching].astype(np.int64) << _BASIN_BITS) | higher[touching]
    rims = fields.reshape(basins.size, -1)[:, RIM]
    both_rims = rims[here[touching]].astype(np.float32) + rims[there[touching]]
    return pairs, chance(0.5 * logit_step * both_rims.astype(float)).astype(np.float32)


def numbered_stones(basins: Runs, owner: Integers, is_kept: Floats) -> Labels:
    """Turn basins into stones that count from 1.

    `owner` gives the basin that stands for each basin's stone, and `is_kept` goes by that one.
    """
    numbers = new_numbers(is_kept)
    return np.repeat(numbers[owner][basins.label], basins.length).reshape(-1, basins.columns)
