"""Timing, and the one line in which every figure is reported."""

import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median


def seconds(work: Callable[[], object], repeats: int = 5, warm_up: bool = True) -> float:
    """The median."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def beltlab(*arguments: object) -> str:
    command = [sys.executable, "-P", "-m", "beltlab", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def report(what: str, figure: str) -> None:
    print(f"{what:66} {figure}", flush=True)


def report_ratio(what: str, ours_s: float, baseline: str, baseline_s: float) -> None:
    report(what, f"{ours_s:.3g} s; {baseline} {baseline_s:.3g} s; {baseline_s / ours_s:.3g} x")
