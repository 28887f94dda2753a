"""Recalibrating from a thousand simulated samples, from the API's request until the run is done."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.serving import serving, use_folder
from benchmarks.simulated_plants import CAMERAS, Shoot
from benchmarks.timing import report, seconds
from estimators.sieving.curve import Curve
from estimators.simulation.faces import CARD, FACE
from estimators.values.arrays import Image

SAMPLES = 1000
STREAMS = {
    "copper": ("sample,copper_pct", "--roi", FACE, "--card", CARD),
    "mass": ("sample,mass_g",),
    "psd": ("sample,sieve_mm,passing_pct", "--mm-per-px", 0.6),
}


def _shots(shoot: Shoot) -> Iterator[tuple[Image, float | Curve]]:
    """A heap is slow to simulate, so each quarter of it is a sample. Only the time is measured."""
    while True:
        image, truth = shoot()
        quarters = (part for half in np.split(image, 2) for part in np.split(half, 2, axis=1))
        yield from ((part, truth) for part in (quarters if isinstance(truth, Curve) else [image]))


def run(data: Path, scratch: Path) -> None:
    use_folder(scratch)
    with serving() as session:
        for quantity, (header, *options) in STREAMS.items():
            made, shoot = (
                session.provision(quantity, *options),
                CAMERAS[quantity](np.random.default_rng(7)),
            )
            photos, rows = [scratch / f"{quantity}{number}.png" for number in range(SAMPLES)], []
            for photo, (image, truth) in zip(photos, _shots(shoot), strict=False):
                cv2.imwrite(str(photo), image[..., ::-1])
                points = (
                    zip(truth.sieves_mm, truth.passing_pct, strict=True)
                    if isinstance(truth, Curve)
                    else [(truth,)]
                )
                rows += [
                    ",".join([photo.stem, *(f"{value:.2f}" for value in point)]) for point in points
                ]
            session.estimate(made["stream"], photos, coded=True)
            session.lab(made["plant"], rows, str(header))
            url = f"/against-lab/?stream={made['stream']}"
            session.until(lambda url=url: f"all {SAMPLES} rows" in session.http.get(url).text, 1)  # type: ignore[misc]
            train = partial(session.train, made["stream"], quantity)
            first, again = (seconds(train, 1, warm_up=False) for _ in range(2))
            report(
                f"{quantity}: training on {SAMPLES:,} samples",
                f"{again:.2g} s; the first model, with its comparisons, {first:.2g} s",
            )
