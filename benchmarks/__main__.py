"""python -m benchmarks DATA [NAME...]. DATA is the folder of public and simulated test sets."""

import argparse
import resource
import sys
import tempfile
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import beltlab.cli  # noqa: F401 - the thread settings that users get
from benchmarks.timing import peak_memory_gb, report

NAMES = (
    "outlines",
    "exports",
    "mass",
    "copper",
    "curves",
    "gate",
    "bad_days_psd",
    "bad_days_mass",
    "bad_days_copper",
    "lumps",
    "hiding",
    "viewpoints",
    "particles",
    "learning",
    "teaching",
    "frame_speed",
    "light_agent",
    "sam",
    "speed",
    "library",
    "server",
    "throughput",
    "editor",
    "worker_alone",
    "retraining",
    "lab_imports",
    "workers",
    "fairness",
    "scale",
    "row_bytes",
    "tables",
    "long_work",
    "thinning",
)
"""Each is a module here with a function `run(data, scratch)`."""


def run_benchmark(name: str, data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        import_module(f"benchmarks.{name}").run(data, Path(scratch))
    own_gb = peak_memory_gb(resource.RUSAGE_SELF)
    child_gb = peak_memory_gb(resource.RUSAGE_CHILDREN)
    figure = f"{own_gb:.2g} GB; of the largest process that it started, {child_gb:.2g} GB"
    report("peak memory", figure)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all"
    )
    arguments = parser.parse_args()
    data = arguments.data.resolve()

    exit_code = 0
    for name in arguments.names or NAMES:
        print(f"== {name}", flush=True)
        # A process for each, so that the peak is its own.
        process = get_context("fork").Process(target=run_benchmark, args=(name, data))
        process.start()
        process.join()
        if process.exitcode:
            exit_code = 1
    return exit_code


sys.exit(main())
