"""A 4096 px frame from JPEG bytes to its curve, beside its decoding and a plain watershed."""

import resource
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from benchmarks.data_sets import (
    LINE_CAMERA,
    LINE_FRAME,
    LINE_FRAME_MASK,
    LINE_MM_PER_PX,
    REAL_STONE_PHOTOS,
)
from benchmarks.outlines import surface_of
from benchmarks.timing import (
    median_seconds,
    peak_memory_gb,
    report,
    report_ratio,
    run_beltlab,
    seconds_once,
)
from estimators.compute.threads import in_threads
from estimators.files.images import decode, read_mask
from estimators.imaging.camera import Setup
from estimators.psd.estimator import outline
from estimators.psd.model import UNCALIBRATED
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.outlining.scoring import Score, match
from estimators.values.arrays import Image, Labels

FRAMES = 12


def run(data: Path, scratch: Path) -> None:
    # First, since a child's peak memory starts from that of the process that starts it.
    _report_command(data / LINE_FRAME)
    jpeg = (data / LINE_FRAME).read_bytes()
    _report_line_frame(jpeg)
    for name in REAL_STONE_PHOTOS:
        report(f"{name}, sustained", f"{sustained_s((data / name).read_bytes()):.2g} s")
    _report_accuracy(decode(jpeg), read_mask(data / LINE_FRAME_MASK))


def sustained_s(jpeg: bytes, setup: Setup = LINE_CAMERA) -> float:
    """Time a frame from its bytes to its curve, while all threads are kept busy with others."""

    def estimate(data: bytes) -> object:
        return UNCALIBRATED.estimate([surface_of(decode(data), setup)]).as_answer().as_json()

    def estimate_all() -> None:
        for future in in_threads(estimate, [jpeg] * FRAMES):
            future.result()

    return median_seconds(estimate_all, repeats=1) / FRAMES


def plain_watershed(image: Image) -> Labels:
    """Outline the stones in the textbook way: a threshold, and a watershed of its distances."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 1.5)
    _, stones = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    depth = cv2.GaussianBlur(cv2.distanceTransform(stones, cv2.DIST_L2, 5), (0, 0), 2)
    peaks = peak_local_max(depth, 7, threshold_abs=2)
    seeds = np.zeros(grey.shape, np.int32)
    seeds[peaks[:, 0], peaks[:, 1]] = np.arange(1, len(peaks) + 1)
    return watershed(-depth, seeds, mask=stones > 0)


def _report_command(photo: Path) -> None:
    def command_s(frames: int) -> float:
        photos = [photo] * frames
        command = partial(run_beltlab, "estimate", "psd", *photos, "--mm-per-px", LINE_MM_PER_PX)
        return median_seconds(command, repeats=1)

    first_s = command_s(1)
    each_s = (command_s(1 + FRAMES) - first_s) / FRAMES
    peak_gb = peak_memory_gb(resource.RUSAGE_CHILDREN)
    figure = f"{first_s:.2g} s, then {each_s:.2g} s a frame; {peak_gb:.2g} GB"
    report("estimate psd, whole process", figure)


def _report_line_frame(jpeg: bytes) -> None:
    watershed_s = seconds_once(lambda: plain_watershed(decode(jpeg)))
    decode_s = median_seconds(lambda: cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    each_s = sustained_s(jpeg)
    first_network_s = sustained_s(jpeg, replace(LINE_CAMERA, network=FIRST_NETWORK))
    report_ratio("4096 px frame, sustained", each_s, "watershed", watershed_s)
    report(
        "the same, in decodes of its JPEG",
        f"{each_s / decode_s:.1f}; first network {first_network_s / decode_s:.1f}",
    )
    alone_s = median_seconds(lambda: surface_of(decode(jpeg), LINE_CAMERA), repeats=3)
    report("4096 px frame, alone", f"{alone_s:.2g} s")


def _report_accuracy(image: Image, true_labels: Labels) -> None:
    our_labels = outline(image, LINE_CAMERA).in_pixels(image, LINE_CAMERA)
    ours = Score([match(our_labels, true_labels)])
    theirs = Score([match(plain_watershed(image), true_labels)])
    report("line_frame: F1", f"{ours.f1:.3f}; watershed {theirs.f1:.3f}")
