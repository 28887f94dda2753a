"""`estimate`: its inputs, its outputs, and what it loads."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from tests.cli.labels_files import film_labels, write_labels
from tests.pictures import rubble, save


def test_estimating_mass_loads_neither_django_nor_torch_nor_sklearn(beltlab):
    film_labels()
    beltlab("train", "mass", "labels.csv", "--no-pretrained", "--out", "m")
    command = [sys.executable, "-X", "importtime", "-m", "beltlab", "estimate", "mass", "1.png"]
    done = subprocess.run([*command, "--model", "m"], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "cv2" in imported
    assert not imported & {"django", "torch", "sklearn", "numba"}


def test_an_unreadable_image_is_refused_the_rest_done_and_the_status_2(beltlab):
    for name in ("in/c.png", "in/a.PNG", "in/a_mask.png"):
        save(name, rubble(1).image)
    Path("in/b.jpg").write_text("not an image")
    outcome = beltlab("estimate", "psd", "in", "--mm-per-px", 0.6, "--sieves", "8,2", "--json")
    assert [(line["image"], line["status"]) for line in outcome.lines] == [
        ("in/a.PNG", "ok"),
        ("in/b.jpg", "refused"),
        ("in/c.png", "ok"),
    ]
    assert outcome.lines[0]["sieves_mm"] == [2, 8]
    assert outcome.lines[0]["d50_mm"] is None
    assert outcome.status == 2
    assert outcome.err.count("\n") == 1
    assert "in/b.jpg" in outcome.err


def test_without_a_scale_psd_refuses_but_writes_masks(beltlab):
    outcome = beltlab("estimate", "psd", save("a.png", rubble(1).image), "--masks", "out", "--json")
    mask = cv2.imread("out/a.png", cv2.IMREAD_UNCHANGED)
    assert outcome.status == 0
    assert "no scale" in outcome.lines[0]["reason"]
    assert mask.dtype == np.uint16
    assert mask.shape == (320, 320)
    assert mask.max() > 50


def test_by_sample_adds_up_a_samples_frames(beltlab):
    rows = []
    for seed, code in enumerate("aba"):
        rows.append([save(f"{seed}.png", rubble(seed).image), code, 0.6])
    write_labels("image,sample,mm_per_px", rows)
    frames = beltlab("estimate", "psd", "labels.csv", "--json").lines
    samples = beltlab("estimate", "psd", "labels.csv", "--by-sample", "--json").lines
    assert [sample["sample"] for sample in samples] == ["a", "b"]
    assert samples[0]["particles"] == frames[0]["particles"] + frames[2]["particles"]
    assert samples[1]["particles"] == frames[1]["particles"]


def test_an_overlay_is_written_as_a_picture_with_its_legend_below(beltlab):
    image = rubble(1).image
    save("heap.png", image)
    assert (
        beltlab("estimate", "psd", "heap.png", "--mm-per-px", "0.6", "--overlays", "seen").status
        == 0
    )
    height, width = cv2.imread("seen/heap.jpg").shape[:2]
    assert height / width > image.shape[0] / image.shape[1]
