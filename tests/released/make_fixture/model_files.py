"""The archive's `models/`: a file of each kind, photos, and what each file makes of those."""

import json
import shutil
import subprocess

import numpy as np
from estimators.images import encode_mask

from estimators.simulation import faces
from tests.pictures import encoded, single
from tests.released.make_fixture import photos
from tests.released.make_fixture.files import write, write_json
from tests.released.make_fixture.photos import COPPER, MASS, PSD, SAMPLES, SIEVES_MM
from tests.servers import PROGRAM

TRAININGS = {
    "calibration": ["psd", *PSD],
    "segmenter": ["segmenter", "--steps", 12],
    "calibrated-segmenter": ["psd", *PSD, "--model", "segmenter.model"],
    "mass": ["mass", *MASS, "--no-pretrained"],
    "mass-paper": ["mass", *MASS, "--recipe", "paper"],
    "copper": ["copper", *COPPER],
    "copper-paper": ["copper", *COPPER, "--recipe", "paper"],
    "particles": ["particles", *PSD],
}
"""The arguments of `train`, by the name of the model file."""


def make_models(folder, scratch):
    write_psd_labels(scratch)
    write_amount_labels(scratch, "mass", "mass_g")
    write_amount_labels(scratch, "copper", "copper_pct")
    write_particle_labels(scratch)
    write_segmenter_labels(scratch)
    write_unseen_photos(folder)

    # The arguments of `estimate`. Each kind's unseen photos are in a folder of its name.
    cases = {}
    for name, (kind, *options) in TRAININGS.items():
        model = f"{name}.model"
        run("train", kind, f"{kind}.csv", "--out", model, *options, cwd=scratch)
        shutil.copy(scratch / model, folder)
        if kind == "segmenter":
            cases[name] = ["psd", "psd", *PSD, "--model", model]
        else:
            cases[name] = [kind, kind, "--model", model]
    by_sample = ["psd", "sample.csv", "--by-sample"]
    cases["calibration-by-sample"] = [*by_sample, "--model", "calibration.model"]
    cases["particles-for-a-curve"] = ["psd", "psd", *PSD, "--model", "particles.model"]

    answers = {}
    for name, arguments in cases.items():
        answers[name] = {"arguments": arguments, "lines": estimate(arguments, folder)}
    shipped = estimate(["psd", "psd", *PSD], folder)
    for before, after in zip(shipped, answers["segmenter"]["lines"], strict=True):
        assert abs(after["particles"] / before["particles"] - 1) > 0.04, (before, after)
    write_json(folder / "answers.json", answers)


def run(*arguments, cwd):
    print("beltlab", *arguments, flush=True)
    return subprocess.check_output([*PROGRAM, *map(str, arguments)], cwd=cwd, text=True)


def estimate(arguments, cwd):
    output = run("estimate", *arguments, "--json", cwd=cwd)
    return [json.loads(line) for line in output.splitlines()]


def write_psd_labels(folder):
    rows = ["image,sample," + ",".join(f"passing_{size}" for size in SIEVES_MM)]
    for sample in range(SAMPLES):
        for seed in photos.seeds_of("psd", sample):
            name = f"psd-{seed}.jpg"
            write(folder / name, photos.photo("psd", seed))
            rows.append(",".join([name, f"S{sample}", *photos.passing(sample)]))
    write(folder / "psd.csv", "\n".join(rows))


def write_amount_labels(folder, quantity, column):
    rows = [f"image,{column}"]
    for seed in range(SAMPLES):
        name = f"{quantity}-{seed}.jpg"
        write(folder / name, photos.photo(quantity, seed))
        rows.append(f"{name},{photos.amount(quantity, seed)}")
    write(folder / f"{quantity}.csv", "\n".join(rows))


def write_particle_labels(folder):
    rows = ["image,retained_on_mm,mass_g"]
    for seed in range(60):
        stone = single(seed)
        write(folder / f"stone-{seed}.png", encoded(stone.image))
        rows.append(f"stone-{seed}.png,{stone.retained_on_mm},{stone.mass_g:.4f}")
    write(folder / "particles.csv", "\n".join(rows))


def write_segmenter_labels(folder):
    """Leave out the bricks, so that a few steps already make a network that answers otherwise."""
    rows = ["image,mask"]
    for seed in range(3):
        frame = photos.stones(seed)
        red = np.bincount(frame.labels.ravel(), frame.image[..., 0].ravel())
        green = np.bincount(frame.labels.ravel(), frame.image[..., 1].ravel())
        is_no_brick = red < 1.3 * green
        mask = np.where(is_no_brick[frame.labels], frame.labels, 0)
        write(folder / f"mask-{seed}.png", encode_mask(mask))
        rows.append(f"psd-{seed}.jpg,mask-{seed}.png")
    write(folder / "segmenter.csv", "\n".join(rows))


def write_unseen_photos(folder):
    for seed in (28, 29, 30):
        for quantity in ("psd", "mass", "copper"):
            write(folder / quantity / f"{seed}.jpg", photos.photo(quantity, seed))
        write(folder / "particles" / f"{seed}.png", encoded(single(100 + seed).image))
    scratched = faces.cut_face(np.random.default_rng(0), 92, "scratch")
    write(folder / "copper" / "scratched.jpg", encoded(scratched, "JPEG", quality=92))
    write(folder / "sample.csv", "image,sample\npsd/28.jpg,A\npsd/29.jpg,A\npsd/30.jpg,A\n")
