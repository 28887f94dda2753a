"""`train segmenter` and `pretrain`: teaching the network that outlines stones."""

import json
from pathlib import Path

import numpy as np
import pytest

from estimators.files.images import encode_mask
from estimators.psd.outlining import sam
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.segmenter import Segmenter
from tests.cli.labels_files import write_labels
from tests.network_upgrade import stones
from tests.pictures import rubble, save
from tests.taught_streams import StandIns


def outlined_folder(folder, count, labels_of=None):
    """Write photos and masks. `labels_of` makes other outlines of a frame than its true ones."""
    rows = []
    for seed in range(count):
        frame = rubble(seed)
        labels = labels_of(frame) if labels_of else frame.labels
        save(f"{folder}/{seed}.jpg", frame.image)
        Path(f"{folder}/{seed}_mask.png").write_bytes(encode_mask(labels))
        rows.append([f"{seed}.jpg", f"{seed}_mask.png"])
    write_labels("image,mask", rows, f"{folder}/labels.csv")


@pytest.mark.slow
def test_a_segmenter_learns_a_plants_own_idea_of_a_particle(beltlab):
    def only_bricks(frame):
        red = np.bincount(frame.labels.ravel(), frame.image[..., 0].ravel())
        green = np.bincount(frame.labels.ravel(), frame.image[..., 1].ravel())
        is_brick = red > 1.3 * green
        return np.where(is_brick[frame.labels], frame.labels, 0)

    outlined_folder("own", 5, only_bricks)
    training = ("own/labels.csv", "--out", "m", "--steps", 80, "--json")
    (report,) = beltlab("train", "segmenter", *training).lines
    assert report["tested"] == 1
    assert report["f1_after"] > report["f1_before"] + 0.1
    options = ("own/0.jpg", "--mm-per-px", 0.6, "--json")
    (shipped,) = beltlab("estimate", "psd", *options).lines
    (tuned,) = beltlab("estimate", "psd", *options, "--model", "m").lines
    assert tuned["particles"] < 0.8 * shipped["particles"]


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_without_masks_the_segmenter_learns_from_sam_and_says_so(beltlab, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.teacher.NAME", sam.NAME)
    Path("labels.csv").write_text("image\n" + save("a.png", rubble(1, 30, depth_mm=12).image))
    outcome = beltlab("train", "segmenter", "labels.csv", "--out", "m", "--steps", 2)
    assert outcome.status == 0
    assert "model-labelled by SAM" in outcome.out
    assert "Not scored" in outcome.out


def test_without_masks_it_chooses_twenty_photos_and_is_checked_on_another_day(beltlab, monkeypatch):
    stand_ins = StandIns(monkeypatch)
    rows = []
    for number in range(27):
        load = stones(number)
        stand_ins.truths[load.image.tobytes()] = load.labels
        rows.append([save(f"{number}.png", load.image), "monday" if number < 24 else "tuesday"])
    write_labels("image,sample", rows, "labels.csv")
    (report,) = beltlab("train", "segmenter", "labels.csv", "--out", "m", "--json").lines
    assert (report["photos"], report["tested"], report["is_better"]) == (23, 3, False)
    mondays = {stones(number).image.tobytes() for number in range(24)}
    assert {photo.image.tobytes() for photo in stand_ins.learnt} < mondays


def test_a_crowd_in_a_folder_of_labelme_files_reaches_the_training(beltlab, monkeypatch):
    save("own/a.png", rubble(1).image)
    shapes = [
        {"label": "crowd", "shape_type": "rectangle", "points": [[0, 0], [320, 100]]},
        {"label": "rock", "shape_type": "circle", "points": [[200, 200], [200, 230]]},
    ]
    Path("own/a.json").write_text(json.dumps({"shapes": shapes, "imagePath": "a.png"}))
    learnt = []

    def note_photos(networks, sources, *_, **__):
        learnt.extend(sources[0].photos)

    monkeypatch.setattr("estimators.psd.outlining.learning.finetuning.train", note_photos)
    outcome = beltlab("train", "segmenter", "own", "--out", "m", "--steps", 1)
    assert outcome.status == 0
    assert "Read 1 'crowd' as crowd, 1 'rock' as stone" in outcome.err
    assert np.count_nonzero(learnt[0].ground == Ground.CROWD) == 320 * 100


def test_a_short_fine_tuning_gives_a_model_that_estimates(beltlab):
    outlined_folder("own", 1)
    assert beltlab("train", "segmenter", "own/labels.csv", "--out", "m", "--steps", 1).status == 0
    options = ("own/0.jpg", "--mm-per-px", 0.6, "--json")
    (shipped,) = beltlab("estimate", "psd", *options).lines
    (tuned,) = beltlab("estimate", "psd", *options, "--model", "m").lines
    assert tuned["particles"] == pytest.approx(shipped["particles"], rel=0.1)


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_the_recipe_of_the_shipped_weights_runs_from_start_to_end(beltlab, data, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.pretraining.CROPS_A_STEP", 2)
    options = ("--work", "w", "--out", "out", "--effort", 0.0002, "--score")
    outcome = beltlab("pretrain", data / "real", *options)
    assert outcome.status == 0
    assert "pebbles, each tile left out in turn: area F1" in outcome.out
    segmenter = Segmenter(Path("out").read_bytes())
    assert segmenter(rubble(1).image).labels.shape == (320, 320)
