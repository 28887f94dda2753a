"""Recalibrating from a thousand simulated samples, from the API's request until the run is done."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.serving import SiteClient, serving, use_scratch_site, wait_until
from benchmarks.simulated_plants import CAMERAS, SimulatedSample, TakeSample
from benchmarks.timing import report, seconds_once
from estimators.sieving.curve import Curve
from estimators.simulation.faces import CARD, FACE

SAMPLES = 1000


def run(data: Path, scratch: Path) -> None:
    use_scratch_site(scratch)
    with serving() as site:
        _retrain(site, scratch, "copper", "sample,copper_pct", ["--roi", FACE, "--card", CARD])
        _retrain(site, scratch, "mass", "sample,mass_g", [])
        _retrain(site, scratch, "psd", "sample,sieve_mm,passing_pct", ["--mm-per-px", 0.6])


def _retrain(
    site: SiteClient, scratch: Path, quantity: str, lab_header: str, options: list[object]
) -> None:
    ids = site.provision(quantity, *options)
    samples = _endless_samples(CAMERAS[quantity](np.random.default_rng(7)))
    photos = []
    lab_rows = []
    for number in range(SAMPLES):
        sample = next(samples)
        photo = scratch / f"{quantity}{number}.png"
        cv2.imwrite(str(photo), sample.image[..., ::-1])
        photos.append(photo)
        lab_rows += _lab_rows(photo.stem, sample.truth)
    site.estimate(ids.stream, photos, as_samples=True)
    site.import_lab_rows(ids.plant, lab_rows, lab_header)
    url = f"/against-lab/?stream={ids.stream}"
    wait_until(lambda: f"all {SAMPLES} rows" in site.http.get(url).text, every_s=1)

    train = partial(site.train, ids.stream, quantity)
    first_s = seconds_once(train)
    again_s = seconds_once(train)
    report(
        f"{quantity}: training on {SAMPLES:,} samples",
        f"{again_s:.2g} s; the first model, with its comparisons, {first_s:.2g} s",
    )


def _endless_samples(take_sample: TakeSample) -> Iterator[SimulatedSample]:
    while True:
        sample = take_sample()
        if not isinstance(sample.truth, Curve):
            yield sample
            continue
        # A heap is slow to simulate, so each quarter of it is a sample. Only the time is measured.
        for half in np.split(sample.image, 2):
            for quarter in np.split(half, 2, axis=1):
                yield SimulatedSample(quarter, sample.truth)


def _lab_rows(code: str, truth: float | Curve) -> list[str]:
    if not isinstance(truth, Curve):
        return [f"{code},{truth:.2f}"]
    points = zip(truth.sieves_mm, truth.passing_pct, strict=True)
    return [f"{code},{sieve_mm:.2f},{passing_pct:.2f}" for sieve_mm, passing_pct in points]
