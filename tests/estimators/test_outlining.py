import cv2
import numpy as np
import pytest
import torch
from estimators.psd.outlining.augmentation import Outlined
from estimators.psd.outlining.training import Source, train
from skimage.measure import label

from estimators.camera import Box, Setup
from estimators.psd.estimator import outline
from estimators.psd.outlining.fields import decode, encode
from estimators.psd.outlining.network import OutlineNet
from estimators.psd.outlining.sam import outline_with_sam
from estimators.psd.outlining.scoring import Score, match, score
from estimators.psd.outlining.segmenter import Segmenter
from estimators.simulation.rubble import Load, Look, rubble_frame
from tests.pictures import rubble


def test_faultless_fields_decode_to_the_outlines_they_encode():
    labels = label(rubble(1, depth_mm=8).labels, connectivity=1)
    fields, _ = encode(labels)
    fields[..., :2] = 10 * fields[..., :2] - 5
    assert match(decode(fields), labels).f1 > 0.95


def test_scoring_counts_small_stones_neither_way():
    true, drawn = np.zeros((2, 40, 60), int)
    true[:10, :10], true[20:30, :10], true[:5, 20:25] = 1, 2, 3
    drawn[:10, 2:12], drawn[20:30, 4:14], drawn[30:35, 40:45] = 1, 2, 3
    assert match(drawn, true) == Score(found=1, invented=1, missed=1)


def test_the_shipped_weights_outline_unseen_simulated_heaps():
    frames = [rubble(seed, depth_mm=6) for seed in (9001, 9002)]
    assert score(Segmenter(), [Outlined(f.image, f.labels) for f in frames]).f1 > 0.8


def test_outlines_lie_where_the_region_is_whatever_its_size():
    frame, setup = rubble(9001), Setup(roi=Box(51, 33, 207, 131))
    drawn = outline(frame.image, setup).in_pixels(frame.image, setup)
    assert drawn.shape == frame.labels.shape
    assert np.count_nonzero(drawn) == np.count_nonzero(setup.region(drawn))
    assert match(setup.region(drawn), setup.region(frame.labels)).f1 > 0.75


def test_a_boulder_of_600_pixels_is_one_particle():
    load = Load(d63_mm=520, uniformity=12, top_mm=600, depth_mm=45)
    frame = rubble_frame(np.random.default_rng(9003), (1400, 1400), 1, load, Look())
    boulder = (frame.labels == np.bincount(frame.labels[frame.labels > 0]).argmax()).view(np.uint8)
    drawn = outline(frame.image, Setup()).in_pixels(frame.image, Setup())
    assert max(cv2.boundingRect(boulder)[2:]) > 550 and match(drawn, boulder).found == 1


def test_strips_leave_no_seam(monkeypatch):
    image, segmenter = np.vstack([rubble(seed).image for seed in range(8)]), Segmenter()
    whole = decode(segmenter.fields(image))
    monkeypatch.setattr("estimators.psd.outlining.segmenter.STRIP_PIXELS", 1)
    assert match(decode(segmenter.fields(image)), whole).f1 > 0.99


def test_full_precision_gives_the_outlines_that_the_fast_path_gives(monkeypatch):
    image = rubble(9001, depth_mm=6).image
    fast = Segmenter()(image).labels
    exact = (torch.device("cpu"), torch.float32)
    monkeypatch.setattr("estimators.psd.outlining.segmenter.hardware", lambda: exact)
    assert match(Segmenter()(image).labels, fast).f1 > 0.97


@pytest.mark.usefixtures("pretrained")
def test_sam_joins_its_tiles_without_doubling_a_stone(monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.sam.OVERLAP_PX", 600)
    true = np.zeros((200, 1300), np.int32)
    for number, x in enumerate((170, 470, 830, 1120), 1):
        cv2.circle(true, (x, 100), 70, number, -1)
    image = np.dstack([np.where(true, 190, 30).astype(np.uint8)] * 3)
    assert match(outline_with_sam(image, prompts_a_side=3).labels, true) == Score(found=4)


def test_an_interrupted_training_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.training.REPORT_STEPS", 2)
    monkeypatch.setattr("estimators.psd.outlining.training.BATCHES", [(64, 2)])
    photo = Outlined(rubble(1).image, rubble(1).labels.astype(np.uint16))

    class PowerCut(list):
        draws = 0

        def __getitem__(self, index):
            self.draws += 1
            if self.draws > 5:
                raise KeyboardInterrupt
            return super().__getitem__(index)

    def run(photos, checkpoint=None):
        torch.manual_seed(0)
        train(network := OutlineNet(), [Source(photos, 1)], 4, 1e-2, checkpoint=checkpoint)
        return network.head.weight

    with pytest.raises(KeyboardInterrupt):
        run(PowerCut([photo]), tmp_path / "checkpoint")
    assert torch.equal(run(PowerCut([photo]), tmp_path / "checkpoint"), run([photo]))
