"""How many good photos the gate refuses, and how long it takes."""

from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.data_sets import LINE_FRAME
from benchmarks.disturbances import MILD
from benchmarks.timing import median_seconds, report
from estimators.files.images import read_image
from estimators.imaging.camera import Setup
from estimators.imaging.gate import fault_in
from estimators.simulation.film import film_frame

COLOUR_SETS = ("cut_faces", "ph_strips_blue")
"""These need no focus."""


def run(data: Path, scratch: Path) -> None:
    for folder in sorted([*data.glob("real/*"), *data.glob("simulated/*")]):
        _report_refused(folder)
    rng = np.random.default_rng(0)
    frames = {
        "1456 x 1088, film": film_frame(rng, (1088, 1456), pieces=12).image,
        "1456 x 1088, empty": film_frame(rng, (1088, 1456), pieces=0).image,
        "4096 px": read_image(data / LINE_FRAME),
    }
    for name, image in frames.items():
        seconds = median_seconds(partial(fault_in, image, Setup(), needs_focus=True))
        report(f"the gate, {name}", f"{1000 * seconds:.1f} ms")


def _report_refused(folder: Path) -> None:
    """Try each photo as it is, and under one of the mild disturbances in turn."""
    paths = [path for path in sorted(folder.glob("*.[jp][pn]g")) if "_mask" not in path.name]
    if not paths:
        return
    rng = np.random.default_rng(0)
    disturbances = cycle(disturb for name, disturb in MILD.items() if name != "clean")
    refused = 0
    for path, disturb in zip(paths, disturbances, strict=False):
        photo = read_image(path)
        for image in (photo, disturb(photo, rng)):
            if fault_in(image, Setup(), needs_focus=folder.name not in COLOUR_SETS):
                refused += 1
    report(folder.name, f"{refused} of {2 * len(paths)} refused")
