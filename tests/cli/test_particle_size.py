from pathlib import Path

import numpy as np
import pytest

from estimators.files.images import encode_mask, read_mask
from estimators.psd.outlining import quick_sam
from estimators.psd.outlining.segmenter import Segmenter
from estimators.simulation.rubble import sieve
from tests.pictures import rubble, save, single


def outlined_folder(folder, count, change=lambda frame: frame.labels):
    for seed in range(count):
        save(f"{folder}/{seed}.jpg", rubble(seed).image)
        Path(f"{folder}/{seed}_mask.png").write_bytes(encode_mask(change(rubble(seed))))
    rows = "".join(f"{seed}.jpg,{seed}_mask.png\n" for seed in range(count))
    Path(f"{folder}/labels.csv").write_text("image,mask\n" + rows)


def test_a_calibration_reports_on_the_labs_sieves_with_intervals(beltlab):
    rows = [
        ",".join(
            [save(f"{s}.png", f.image), "0.6", *(f"{p:.1f}" for p in sieve([f], [1, 4, 8, 16, 32]))]
        )
        for s, f in ((s, rubble(s, 12 + s)) for s in range(12))
    ]
    header = "image,mm_per_px,passing_1,passing_4,passing_8,passing_16,passing_32\n"
    Path("labels.csv").write_text(header + "\n".join(rows))
    assert beltlab("train", "psd", "labels.csv", "--out", "m").status == 0
    (line,) = beltlab(
        "estimate", "psd", save("new.png", rubble(77).image), "--model", "m", "--json"
    ).lines
    assert line["sieves_mm"] == [1, 4, 8, 16, 32] and len(line["interval"]) == 5
    assert line["rosin_rammler"]["size_mm"] == pytest.approx(20, rel=0.35)
    assert (
        "did not reach 0.5"
        in beltlab("estimate", "psd", "new.png", "--model", "m", "--sieves", "0.5").err
    )


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_particle_model_reads_single_stones_and_gives_a_frame_its_curve(
    beltlab, recipe, monkeypatch
):
    monkeypatch.setattr("estimators.particles.paper.MAX_EPOCHS", 8)
    rows = [
        f"{save(f'{n}.png', s.image)},0.6,{s.retained_on_mm},{s.mass_g:.4f}\n"
        for n, s in enumerate(map(single, range(90)))
    ]
    Path("labels.csv").write_text("image,mm_per_px,retained_on_mm,mass_g\n" + "".join(rows))
    (report,) = beltlab(
        "train", "particles", "labels.csv", "--out", "m", "--recipe", recipe, "--json"
    ).lines
    html = Path("m.html").read_text()
    assert (
        report["tested"] == 18
        and "Confusion" in html
        and ("Saliency" in html) == (recipe == "paper")
    )
    (stone,) = beltlab("estimate", "particles", "0.png", "--model", "m", "--json").lines
    assert stone["unit"] == "g" and stone["retained_on_mm"] in [
        single(n).retained_on_mm for n in range(90)
    ]

    frame = rubble(9004, side=900)
    (curve,) = beltlab(
        "estimate", "psd", save("f.png", frame.image), "--model", "m", "--mm-per-px", 0.6, "--json"
    ).lines
    errors = np.subtract(curve["value"], sieve([frame], curve["sieves_mm"]))
    assert curve["particles"] > 500 and (recipe == "paper" or np.abs(errors).mean() < 7)


@pytest.mark.slow
def test_a_segmenter_learns_a_plants_own_idea_of_a_particle(beltlab):
    def only_bricks(frame):
        red, green, _ = (
            np.bincount(frame.labels.ravel(), c.ravel()) for c in np.moveaxis(frame.image, 2, 0)
        )
        return frame.labels * (red > 1.3 * green)[frame.labels]

    outlined_folder("own", 5, only_bricks)
    (report,) = beltlab(
        "train", "segmenter", "own/labels.csv", "--out", "m", "--steps", 80, "--json"
    ).lines
    assert report["tested"] == 1 and report["f1_after"] > report["f1_before"] + 0.1
    shipped, tuned = (
        beltlab("estimate", "psd", "own/0.jpg", "--mm-per-px", 0.6, "--json", *model).lines[0][
            "particles"
        ]
        for model in ([], ["--model", "m"])
    )
    assert tuned < 0.8 * shipped


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_without_masks_the_segmenter_learns_from_sam_and_says_so(beltlab, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.quick_sam.ROUNDS", quick_sam.ROUNDS[:1])
    Path("labels.csv").write_text("image\n" + save("a.png", rubble(1, 30, depth_mm=12).image))
    outcome = beltlab("train", "segmenter", "labels.csv", "--out", "m", "--steps", 2)
    assert (
        outcome.status == 0
        and "model-labelled by SAM" in outcome.out
        and "Not scored" in outcome.out
    )


def test_a_short_fine_tuning_gives_a_model_that_estimates(beltlab):
    outlined_folder("own", 1)
    assert beltlab("train", "segmenter", "own/labels.csv", "--out", "m", "--steps", 1).status == 0
    options = ("own/0.jpg", "--mm-per-px", 0.6, "--json")
    (shipped,) = beltlab("estimate", "psd", *options).lines
    (tuned,) = beltlab("estimate", "psd", *options, "--model", "m").lines
    assert tuned["particles"] == pytest.approx(shipped["particles"], rel=0.1)


def test_each_stones_sizes_are_written_beside_its_mask(beltlab):
    photo = save("a.png", rubble(1).image)
    options = ("--mm-per-px", 0.6, "--masks", "out", "--stones", "out", "--json")
    (line,) = beltlab("estimate", "psd", photo, *options).lines
    stones = np.genfromtxt("out/a.csv", delimiter=",", names=True)
    assert stones["label"].tolist() == np.unique(read_mask(Path("out/a.png")))[1:].tolist()
    assert stones["size_mm"].max() == pytest.approx(line["largest_mm"], rel=0.01)
    assert stones["elongation"] == pytest.approx(stones["length_mm"] / stones["width_mm"], abs=0.01)


def test_a_table_of_stones_never_overwrites_the_labels_file(beltlab):
    Path("a.csv").write_text("image\n" + save("a.png", rubble(1).image))
    outcome = beltlab("estimate", "psd", "a.csv", "--mm-per-px", 0.6, "--stones", ".")
    assert outcome.status == 2
    assert Path("a.csv").read_text() == "image\na.png"


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_the_recipe_of_the_shipped_weights_runs_from_start_to_end(beltlab, data, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.pretraining.CROPS_A_STEP", 2)
    options = ("--work", "w", "--out", "out", "--effort", 0.0002, "--score")
    outcome = beltlab("pretrain", data / "real", *options)
    assert outcome.status == 0
    assert "pebbles, each tile left out in turn: area F1" in outcome.out
    assert Segmenter(Path("out").read_bytes())(rubble(1).image).labels.shape == (320, 320)
