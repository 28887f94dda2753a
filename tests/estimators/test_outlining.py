import cv2
import numpy as np
import pytest
import torch
from skimage.measure import label

from estimators.camera import Box, Setup
from estimators.psd.estimator import outline
from estimators.psd.outlining.augmentation import Outlined
from estimators.psd.outlining.fields import decode, encode
from estimators.psd.outlining.network import OutlineNet
from estimators.psd.outlining.scoring import Score, match, score
from estimators.psd.outlining.segmenter import shipped_segmenter
from estimators.psd.outlining.training import Source, train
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
    assert score(shipped_segmenter(), [Outlined(f.image, f.labels) for f in frames]).f1 > 0.8


def test_outlines_lie_where_the_region_is_whatever_its_size():
    frame, setup = rubble(9001), Setup(roi=Box(51, 33, 207, 131))
    drawn = outline(frame.image, setup).in_pixels(frame.image, setup)
    assert drawn.shape == frame.labels.shape
    assert np.count_nonzero(drawn) == np.count_nonzero(setup.region(drawn))
    assert match(setup.region(drawn), setup.region(frame.labels)).f1 > 0.75


def test_a_boulder_of_600_pixels_is_one_particle():
    frame = rubble(9003, 40, depth_mm=2)
    biggest = np.bincount(frame.labels[frame.labels > 0]).argmax()
    x, y, width, height = cv2.boundingRect((frame.labels == biggest).view(np.uint8))
    zoom, window = (
        600 / max(width, height),
        np.s_[max(y - 20, 0) : y + height + 20, max(x - 20, 0) : x + width + 20],
    )
    image = cv2.resize(frame.image[window], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    true = cv2.resize((frame.labels[window] == biggest).view(np.uint8), image.shape[1::-1])
    assert match(outline(image, Setup()).in_pixels(image, Setup()), true).found == 1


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
