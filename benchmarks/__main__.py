"""python -m benchmarks DATA [NAME...]. DATA is the folder of public and simulated test sets."""

import argparse
import resource
import sys
import tempfile
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import beltlab.cli  # noqa: F401 - the thread settings that users get
from benchmarks.timing import report

NAMES = (
    *("outlines", "mass", "copper", "curves", "lumps", "hiding", "particles", "learning"),
    *("frame_speed", "sam", "speed", "server", "worker_alone", "retraining", "workers", "scale"),
)


def run(name: str, data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        import_module(f"benchmarks.{name}").run(data, Path(scratch))
    own, started = (
        resource.getrusage(who).ru_maxrss / 2**20
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    report("peak memory", f"{own:.2g} GB; of the largest process that it started, {started:.2g} GB")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
arguments, failed = parser.parse_args(), False
for name in arguments.names or NAMES:
    print(f"== {name}", flush=True)
    # A process for each, so that the peak is its own.
    (
        process := get_context("fork").Process(target=run, args=(name, arguments.data.resolve()))
    ).start()
    process.join()
    failed |= bool(process.exitcode)
sys.exit(failed)
