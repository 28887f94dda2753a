"""The fields that a network should give for known outlines."""

import numpy as np

from estimators.compute.compiling import compiled
from estimators.psd.outlining.fields import BODY, FIELDS, RIM, TOWARDS_X, TOWARDS_Y
from estimators.values.arrays import Floats, Integers, Labels


@compiled()
def encode(labels: Labels) -> tuple[Floats, Integers]:
    """Make the (rows, columns, FIELDS) fields that outline `labels`, which are given in cells.

    Also give the area in cells of each cell's particle, as (rows, columns). The parts of a stone
    that another one lies across count as particles of their own.
    """
    rows, columns = labels.shape
    fields = np.zeros((rows, columns, FIELDS), np.float32)
    areas = np.zeros((rows, columns), np.int32)
    ys = np.empty(labels.size, np.int64)
    xs = np.empty(labels.size, np.int64)
    for row in range(rows):
        for column in range(columns):
            if labels[row, column] == 0 or areas[row, column]:
                continue
            ys[0] = row
            xs[0] = column
            area = _flood(labels, ys, xs, fields, areas)
            centre_y, centre_x = _centre(labels, ys[:area], xs[:area])
            for index in range(area):
                y = ys[index]
                x = xs[index]
                distance = max(np.hypot(centre_x - x, centre_y - y), 1.0)
                areas[y, x] = area
                fields[y, x, BODY] = 1
                fields[y, x, TOWARDS_X] = (centre_x - x) / distance
                fields[y, x, TOWARDS_Y] = (centre_y - y) / distance
    return fields, areas


@compiled()
def _flood(labels: Labels, ys: Integers, xs: Integers, fields: Floats, visited: Integers) -> int:
    """List in `ys` and `xs` the cells of the particle at their first entry, and count them.

    On the way, mark those cells in `visited`, and the particle's rim in `fields`.
    """
    rows, columns = labels.shape
    label = labels[ys[0], xs[0]]
    visited[ys[0], xs[0]] = 1
    listed = 1
    done = 0
    while done < listed:
        y = ys[done]
        x = xs[done]
        done += 1
        for next_y, next_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if not (0 <= next_y < rows and 0 <= next_x < columns):
                continue
            if labels[next_y, next_x] != label:
                fields[y, x, RIM] = 1
            elif not visited[next_y, next_x]:
                visited[next_y, next_x] = 1
                ys[listed] = next_y
                xs[listed] = next_x
                listed += 1
    return listed


@compiled()
def _centre(labels: Labels, ys: Integers, xs: Integers) -> tuple[float, float]:
    """Give the y and x of a particle's centroid, or of its nearest cell if that lies off it."""
    mean_y = ys.mean()
    mean_x = xs.mean()
    if labels[round(mean_y), round(mean_x)] == labels[ys[0], xs[0]]:
        return mean_y, mean_x
    nearest = np.argmin((ys - mean_y) ** 2 + (xs - mean_x) ** 2)
    return float(ys[nearest]), float(xs[nearest])
