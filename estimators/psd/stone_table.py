"""Each stone of a frame as a row of a CSV file."""

import io

import numpy as np

from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells
from estimators.psd.estimator import particles_in
from estimators.values.arrays import Image


def stone_table(image: Image, setup: Setup, cells: Cells) -> bytes:
    """Write the CSV file. `label` is the stone's number in the mask. The set-up needs a scale."""
    region = setup.region(setup.corrected(image))
    stones = particles_in(region, cells, setup.for_image(image))
    columns = {
        "label": np.arange(1, len(stones.size_mm) + 1),
        "size_mm": stones.size_mm,
        "length_mm": stones.length_mm,
        "width_mm": stones.width_mm,
        "elongation": stones.elongation,
        "area_mm2": stones.area_mm2,
        "cut_by_edge": stones.is_cut,
    }
    file = io.BytesIO()
    rows = np.column_stack(list(columns.values()))
    formats = "%d,%.5g,%.5g,%.5g,%.2f,%.5g,%d"
    np.savetxt(file, rows, formats, header=",".join(columns), comments="")
    return file.getvalue()
