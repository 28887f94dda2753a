"""A 4096 px frame from JPEG bytes to its curve, beside its decoding and a plain watershed."""

import resource
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from benchmarks.timing import beltlab, report, report_ratio, seconds
from estimators.compute.threads import in_threads
from estimators.files.images import decode, read_mask
from estimators.imaging.camera import Setup
from estimators.psd.estimator import measure, outline
from estimators.psd.model import UNCALIBRATED
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.outlining.scoring import Score, match
from estimators.values.arrays import Image, Labels

LINE = Setup(mm_per_px=0.37)
FRAMES = 12


def sustained_s(jpeg: bytes, setup: Setup = LINE) -> float:
    def curve(data: bytes) -> object:
        return UNCALIBRATED.estimate([measure(decode(data), setup)]).as_answer().as_json()

    return seconds(lambda: [f.result() for f in in_threads(curve, [jpeg] * FRAMES)], 1) / FRAMES


def plain_watershed(image: Image) -> Labels:
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 1.5)
    _, stones = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    depth = cv2.GaussianBlur(cv2.distanceTransform(stones, cv2.DIST_L2, 5), (0, 0), 2)
    peaks, seeds = peak_local_max(depth, 7, threshold_abs=2), np.zeros(grey.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return watershed(-depth, seeds, mask=stones > 0)


def run(data: Path, scratch: Path) -> None:
    path = data / "simulated/line_frame/f0.jpg"
    # First, since a child's peak memory starts from that of the process that starts it.
    few, many = (
        seconds(lambda n=n: beltlab("estimate", "psd", *[path] * n, "--mm-per-px", 0.37), 1)  # type: ignore[misc]
        for n in (1, 1 + FRAMES)
    )
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    report(
        "estimate psd, whole process",
        f"{few:.2g} s, then {(many - few) / FRAMES:.2g} s a frame; {peak_gb:.2g} GB",
    )

    jpeg, true = path.read_bytes(), read_mask(path.with_name("f0_mask.png"))
    image = decode(jpeg)
    plain_s = seconds(lambda: plain_watershed(decode(jpeg)), 1, warm_up=False)
    decode_s = seconds(lambda: cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    each_s = sustained_s(jpeg)
    first_s = sustained_s(jpeg, replace(LINE, network=FIRST_NETWORK))
    report_ratio("4096 px frame, sustained", each_s, "watershed", plain_s)
    report(
        "the same, in decodes of its JPEG",
        f"{each_s / decode_s:.1f}; first network {first_s / decode_s:.1f}",
    )
    report("4096 px frame, alone", f"{seconds(lambda: measure(decode(jpeg), LINE), 3):.2g} s")
    for name in ("real/blasted_full/22.jpg", "real/plant_ore/01_00000.jpg"):
        report(f"{name}, sustained", f"{sustained_s((data / name).read_bytes()):.2g} s")
    ours = Score([match(outline(image, LINE).in_pixels(image, LINE), true)])
    theirs = Score([match(plain_watershed(image), true)])
    report("line_frame: F1", f"{ours.f1:.3f}; watershed {theirs.f1:.3f}")
