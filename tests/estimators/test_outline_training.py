import numpy as np
import pytest
import torch

from estimators.psd.outlining.fields import BODY, Ground
from estimators.psd.outlining.learning import public_sets
from estimators.psd.outlining.learning.crops import Crops, Source
from estimators.psd.outlining.learning.photos import on_ground
from estimators.psd.outlining.learning.training import TrainingSchedule, train
from estimators.psd.outlining.network import Networks
from tests.pictures import rubble
from tests.stopping import StopAtCall, Stopped


@pytest.mark.parametrize("zoom", [0.3, 1.0, 2.5])
def test_a_crops_truth_lies_on_its_picture_at_any_zoom(zoom, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.crops.spoil", lambda rng, image: image)
    labels = rubble(1, 30).labels
    image = np.dstack([np.where(labels, 255, 0).astype(np.uint8)] * 3)
    source = Source([on_ground(image, labels, Ground.BELT)], share=1, zoom=(zoom, zoom))
    crops = Crops([source], side_px=64, seed=0)
    for number in range(8):
        crop = crops[number]
        is_bright = crop.image[..., 0].float().reshape(32, 2, 32, 2).mean((1, 3)) > 127
        in_photo = crop.ground.repeat_interleave(2, 0).repeat_interleave(2, 1) == Ground.BELT
        in_photo |= crop.fields[..., BODY] > 0
        assert (is_bright == crop.fields[..., BODY])[in_photo].float().mean() > 0.93


def test_no_photo_that_is_scored_is_learnt_from(data):
    folder = data / "real/blasted_rock"
    learnt = public_sets._read_for_learning(folder, lambda image, labels: labels.tobytes())
    scored = [public_sets.mask_of(path).tobytes() for path in public_sets.kept_for_scoring(folder)]
    assert len(scored) == 24
    assert not set(scored) & set(learnt)


def test_an_interrupted_training_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.training.REPORT_STEPS", 2)
    photo = on_ground(rubble(1).image, rubble(1).labels, Ground.BELT)

    class PowerCut(list):
        draws = 0

        def __getitem__(self, index):
            self.draws += 1
            if self.draws > 5:
                raise KeyboardInterrupt
            return super().__getitem__(index)

    def run(photos, checkpoint=None):
        torch.manual_seed(0)
        networks = Networks()
        schedule = TrainingSchedule(4, 1e-2, crops_a_step=2, side_px=64, is_fine_tuning=True)
        train(networks, [Source(photos, 1)], schedule, checkpoint)
        return networks.quick.head.conv.weight

    with pytest.raises(KeyboardInterrupt):
        run(PowerCut([photo]), tmp_path / "checkpoint")
    resumed = run([photo], tmp_path / "checkpoint")
    uninterrupted = run([photo])
    assert torch.equal(resumed, uninterrupted)


def test_training_reports_each_step_and_can_be_stopped_there():
    photo = on_ground(rubble(1).image, rubble(1).labels, Ground.BELT)
    schedule = TrainingSchedule(100, 1e-2, crops_a_step=2, side_px=64, is_fine_tuning=True)
    progress = StopAtCall(3)
    with pytest.raises(Stopped):
        train(Networks(), [Source([photo], 1)], schedule, progress=progress)
    assert progress.steps == [(0, 100), (1, 100), (2, 100)]
    assert not torch.backends.cudnn.benchmark
