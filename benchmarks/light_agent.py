"""What `--local` takes on disk, and its speed and curves beside the server's. It needs PyPI."""

import subprocess
import sys
import time
import venv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.data_sets import LINE_CAMERA, LINE_FRAME
from benchmarks.timing import report
from estimators.compute.threads import in_threads
from estimators.errors import Refusal
from estimators.files.images import is_photo, read_image
from estimators.imaging.camera import Setup
from estimators.imaging.measuring_files import measure_file
from estimators.psd.estimator import measure
from estimators.psd.model import UNCALIBRATED
from estimators.psd.networks import FIRST_NETWORK, SECOND_NETWORK, Segment, rules_of
from estimators.psd.outlining.segmenter import Segmenter
from estimators.psd.portable.running import segmenter_from
from estimators.psd.portable.writing import write_graphs
from estimators.values.arrays import Floats, Image

PACKAGE = Path(__file__).parents[1] / "infra/agent-package"
REAL_SETS = (
    "blasted_rock",
    "cdw_belt",
    "coal_belt",
    "ore_belt",
    "pebbles",
    "plant_ore",
    "tunnel_muck",
)
PHOTOS_OF_A_SET = 5
FRAMES = 4


def run(data: Path, scratch: Path) -> None:
    _report_sizes(scratch)
    report_speed((data / LINE_FRAME).read_bytes())
    report_curves(data)


def _report_sizes(scratch: Path) -> None:
    venv.create(scratch / "venv", with_pip=True)
    requirement = f"{PACKAGE}[local]"
    subprocess.run([scratch / "venv/bin/pip", "install", "-q", requirement], check=True)
    report("a new environment with [local], pip included", _size_of(scratch / "venv"))
    for_windows = ["--platform", "win_amd64", "--only-binary", ":all:"]
    install = [sys.executable, "-m", "pip", "install", "-q", "--target", str(scratch / "windows")]
    subprocess.run([*install, *for_windows, requirement], check=True)
    report("the same from Windows' wheels, without pip", _size_of(scratch / "windows"))


def _size_of(folder: Path) -> str:
    size_bytes = sum(path.lstat().st_size for path in folder.rglob("*"))
    return f"{size_bytes / 1e6:.0f} MB"


def _as_an_agent(network: int) -> Segment:
    return segmenter_from(network, write_graphs(network, None))


def _in_floats() -> Segment:
    with patch("estimators.psd.outlining.running.computes_in_int8", lambda: False):
        return Segmenter()


def report_speed(jpeg: bytes) -> None:
    for network in (SECOND_NETWORK, FIRST_NETWORK):
        setup = Setup(LINE_CAMERA.mm_per_px, network=network)
        for name, segment in (("server", None), ("agent", _as_an_agent(network))):
            work = partial(measure_file, camera=setup, quantities=["psd"], segment=segment)
            report(f"4096 px frame, network {network}, {name}", _sustained(work, jpeg))


def _sustained(work: Callable[[bytes], object], jpeg: bytes) -> str:
    work(jpeg)
    started_s = time.perf_counter()
    started_cpu_s = time.process_time()
    for future in in_threads(work, [jpeg] * FRAMES):
        future.result()
    each_s = (time.perf_counter() - started_s) / FRAMES
    each_cpu_s = (time.process_time() - started_cpu_s) / FRAMES
    return f"{each_s:.2f} s, {each_cpu_s:.2f} s of CPU"


def report_curves(data: Path) -> None:
    """Compare with the server's curves. Its own floats show how far curves differ already."""
    images = []
    for name in REAL_SETS:
        photos = sorted(filter(is_photo, (data / "real" / name).iterdir()))
        images += [read_image(photo) for photo in photos[:PHOTOS_OF_A_SET]]
    others = {
        SECOND_NETWORK: {"agent": _as_an_agent(SECOND_NETWORK), "floats": _in_floats()},
        FIRST_NETWORK: {"agent": _as_an_agent(FIRST_NETWORK)},
    }
    for network, segments in others.items():
        on_server = _curves(images, network, rules_of(network).segmenter_with(None))
        for name, segment in segments.items():
            figure = _differences(_curves(images, network, segment), on_server)
            report(f"network {network}, {name} minus server", figure)


def _curves(images: list[Image], network: int, segment: Segment) -> list[Floats | None]:
    """Give each image's percent passing, or None if it is refused or empty."""
    curves = []
    for image in images:
        try:
            features = measure(image, Setup(mm_per_px=0.5, network=network), segment=segment)
            passing = UNCALIBRATED.estimate([features]).as_answer().as_json()["value"]
        except Refusal:
            passing = None
        curves.append(np.array(passing) if passing else None)
    return curves


def _differences(curves: list[Floats | None], on_server: list[Floats | None]) -> str:
    worst = []
    means = []
    only_one = 0
    for curve, servers in zip(curves, on_server, strict=True):
        if curve is None or servers is None:
            only_one += curve is not servers
            continue
        shared = min(len(curve), len(servers))
        difference = curve[:shared] - servers[:shared]
        worst.append(np.abs(difference).max())
        means.append(difference.mean())
    return (
        f"{len(worst)} photos, at each one's worst sieve: median {np.median(worst):.2f} points, "
        f"most {max(worst):.2f}; bias {np.mean(means):+.2f}; {only_one} refused by only one"
    )
