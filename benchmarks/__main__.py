"""python -m benchmarks DATA [NAME...]. DATA is the folder of public and simulated test sets."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

import beltlab.cli  # noqa: F401 - the thread settings that users get

NAMES = (
    "mass",
    "copper",
    "curves",
    "particles",
    "frame_speed",
    "sam",
    "speed",
    "learning",
    "server",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
arguments = parser.parse_args()
for name in arguments.names or NAMES:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        import_module(f"benchmarks.{name}").run(arguments.data.resolve(), Path(scratch))
