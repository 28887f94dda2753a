"""Timing, and the one line in which every figure is reported."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

PROGRAM = [sys.executable, "-P", "-m", "beltlab"]


def seconds_once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Time the work several times, after one run to warm up."""
    work()
    return median(seconds_once(work) for _ in range(repeats))


def peak_memory_gb(who: int) -> float:
    """Give the peak of `resource.RUSAGE_SELF`, or of the largest of `resource.RUSAGE_CHILDREN`."""
    return resource.getrusage(who).ru_maxrss / 2**20


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(process.cpu_times().user + process.cpu_times().system for process in processes)


def peak_mb(processes: list[psutil.Process]) -> float:
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def run_beltlab(*arguments: object) -> str:
    """Run a command in a process of its own, and give what it prints."""
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def report(what: str, figure: str) -> None:
    print(f"{what:66} {figure}", flush=True)


def report_ratio(what: str, ours_s: float, baseline: str, baseline_s: float) -> None:
    report(what, f"{ours_s:.3g} s; {baseline} {baseline_s:.3g} s; {baseline_s / ours_s:.3g} x")
