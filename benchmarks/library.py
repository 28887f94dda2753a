"""`beltlab.estimate` beside the command, in CPU seconds: one image, many, and a large frame."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

import beltlab
from benchmarks.timing import report, run_beltlab
from estimators.files.labels import write_labels
from estimators.simulation.film import film_frame
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame
from estimators.values.arrays import Image

SMALL_IMAGES = {"mass": 1000, "psd": 100}
LARGE_SIDE_PX = 4096
MM_PER_PX = 0.6


def run(data: Path, scratch: Path) -> None:
    report("import beltlab, in a new process", _cpu_time(partial(_python, "import beltlab")))
    report("  an empty program", _cpu_time(partial(_python, "")))

    rng = np.random.default_rng(0)
    rows = []
    for number in range(14):
        frame = film_frame(rng, (150, 200), 2 + number % 11)
        PIL.Image.fromarray(frame.image).save(scratch / f"{number}.png")
        rows.append({"image": f"{number}.png", "mass_g": round(frame.mass_g, 2)})
    labels = write_labels(scratch / "labels.csv", rows)
    model = beltlab.train("mass", labels, scratch / "mass.model", no_pretrained=True).model
    _compare("mass", frame.image, model, scratch)

    load = Load(20, uniformity=2.0, top_mm=45, depth_mm=3, sinking=(0.7, 0.8))
    stones = rubble_frame(rng, (320, 320), MM_PER_PX, load, SceneStyle())
    _compare("psd", stones.image, None, scratch)


def _compare(kind: str, small: Image, model: Path | None, scratch: Path) -> None:
    def call(image: Path | Image) -> object:
        return beltlab.estimate(kind, image, model=model, mm_per_px=MM_PER_PX)

    def command(path: Path) -> object:
        model_option = ["--model", model] if model else []
        return run_beltlab("estimate", kind, path, "--mm-per-px", MM_PER_PX, *model_option, "--csv")

    folder = scratch / kind
    folder.mkdir()
    paths = [folder / f"{number}.png" for number in range(SMALL_IMAGES[kind])]
    PIL.Image.fromarray(small).save(paths[0])
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())
    margins = [(0, LARGE_SIDE_PX - side) for side in small.shape[:2]]
    large = np.pad(small, [*margins, (0, 0)], mode="symmetric")
    large_path = scratch / f"large_{kind}.bmp"
    PIL.Image.fromarray(large).save(large_path)

    call(paths[0])
    many = f"{len(paths):,} small"
    works: dict[str, Callable[[], object]] = {
        "one small image, by a further call": lambda: call(paths[0]),
        "one small image, by the command": lambda: command(paths[0]),
        f"{many} files, by one call": lambda: call(folder),
        f"{many} files, by a loop of calls": lambda: [call(path) for path in paths],
        f"{many} arrays, by a loop of calls": lambda: [call(small) for _ in paths],
        f"{many} files, by the command": lambda: command(folder),
        "a large file, by a call": lambda: call(large_path),
        "a large array, by a call": lambda: call(large),
        "a large file, by the command": lambda: command(large_path),
    }
    for name, work in works.items():
        report(f"{kind}: {name}", _cpu_time(work))


def _python(program: str) -> None:
    subprocess.run([sys.executable, "-c", program], check=True)


def _cpu_time(work: Callable[[], object]) -> str:
    start_s = _cpu_seconds_so_far()
    work()
    return f"{_cpu_seconds_so_far() - start_s:.3g} CPU s"


def _cpu_seconds_so_far() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
