"""Models of particle size, and the table of stones."""

from pathlib import Path

import numpy as np
import pytest

from estimators.files.images import read_mask
from estimators.simulation.rubble import sieve
from tests.cli.labels_files import write_labels
from tests.pictures import rubble, save, single


def test_a_calibration_reports_on_the_labs_sieves_with_intervals(beltlab):
    rows = []
    for seed in range(12):
        frame = rubble(seed, 12 + seed)
        passing = [f"{pct:.1f}" for pct in sieve([frame], [1, 4, 8, 16, 32])]
        rows.append([save(f"{seed}.png", frame.image), 0.6, *passing])
    write_labels("image,mm_per_px,passing_1,passing_4,passing_8,passing_16,passing_32", rows)
    assert beltlab("train", "psd", "labels.csv", "--out", "m").status == 0
    photo = save("new.png", rubble(77).image)
    (line,) = beltlab("estimate", "psd", photo, "--model", "m", "--json").lines
    assert line["sieves_mm"] == [1, 4, 8, 16, 32]
    assert len(line["interval"]) == 5
    assert line["rosin_rammler"]["size_mm"] == pytest.approx(20, rel=0.35)
    too_fine = beltlab("estimate", "psd", photo, "--model", "m", "--sieves", "0.5")
    assert "did not reach 0.5" in too_fine.err


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_particle_model_reads_single_stones_and_gives_a_frame_its_curve(
    beltlab, recipe, monkeypatch
):
    monkeypatch.setattr("estimators.particles.paper.MAX_EPOCHS", 8)
    stones = [single(seed) for seed in range(90)]
    rows = []
    for seed, stone in enumerate(stones):
        photo = save(f"{seed}.png", stone.image)
        rows.append([photo, 0.6, stone.retained_on_mm, f"{stone.mass_g:.4f}"])
    write_labels("image,mm_per_px,retained_on_mm,mass_g", rows)
    options = ("--out", "m", "--recipe", recipe, "--json")
    (report,) = beltlab("train", "particles", "labels.csv", *options).lines
    html = Path("m.html").read_text()
    assert report["tested"] == 18
    assert "Confusion" in html
    assert ("Saliency" in html) == (recipe == "paper")
    (line,) = beltlab("estimate", "particles", "0.png", "--model", "m", "--json").lines
    assert line["unit"] == "g"
    assert line["retained_on_mm"] in [stone.retained_on_mm for stone in stones]

    frame = rubble(9004, side=900)
    photo = save("f.png", frame.image)
    (curve,) = beltlab("estimate", "psd", photo, "--model", "m", "--mm-per-px", 0.6, "--json").lines
    errors = np.subtract(curve["value"], sieve([frame], curve["sieves_mm"]))
    assert curve["particles"] > 500
    if recipe == "auto":
        assert np.abs(errors).mean() < 7


def test_each_stones_sizes_are_written_beside_its_mask(beltlab):
    photo = save("a.png", rubble(1).image)
    options = ("--mm-per-px", 0.6, "--masks", "out", "--stones", "out", "--json")
    (line,) = beltlab("estimate", "psd", photo, *options).lines
    stones = np.genfromtxt("out/a.csv", delimiter=",", names=True)
    labels_in_mask = np.unique(read_mask(Path("out/a.png")))[1:]  # Without the background.
    assert stones["label"].tolist() == labels_in_mask.tolist()
    assert stones["size_mm"].max() == pytest.approx(line["largest_mm"], rel=0.01)
    assert stones["elongation"] == pytest.approx(stones["length_mm"] / stones["width_mm"], abs=0.01)


def test_a_table_of_stones_never_overwrites_the_labels_file(beltlab):
    Path("a.csv").write_text("image\n" + save("a.png", rubble(1).image))
    outcome = beltlab("estimate", "psd", "a.csv", "--mm-per-px", 0.6, "--stones", ".")
    assert outcome.status == 2
    assert Path("a.csv").read_text() == "image\na.png"
