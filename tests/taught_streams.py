"""A stream whose outline weights are poor, and stand-ins for the two slow steps of teaching it."""

from datetime import timedelta
from functools import cache

import safetensors.numpy

from beltlab.training.runs import start_run
from estimators.files.disk import Blob
from estimators.psd.outlining.fields import BODY, FIELDS, GROUND_CHANNEL
from estimators.psd.outlining.learning.variants import Variant
from estimators.psd.outlining.weights import SHIPPED_WEIGHTS
from tests.network_upgrade import Crusher, stones
from tests.plants import MONDAY, drain

LEARNING = "estimators.psd.outlining.learning"


@cache
def weights(doubt=0.0):
    """Give the shipped weights. With doubt, the networks see fewer stones, and smaller ones."""
    tensors = safetensors.numpy.load_file(SHIPPED_WEIGHTS)
    for network in ("thorough", "quick"):
        tensors[f"{network}.head.conv.bias"][BODY:GROUND_CHANNEL:FIELDS] -= doubt
    return Blob(safetensors.numpy.save(tensors))


def poor_weights():
    return weights(doubt=5.0)


class StandIns:
    """The teacher knows the simulated truth, and fine-tuning gives `result`, in one variant."""

    def __init__(self, monkeypatch):
        self.result = weights()
        self.learnt = []
        self.truths = {}
        monkeypatch.setattr("beltlab.training.teaching_frames.is_installed", lambda: True)
        monkeypatch.setattr(f"{LEARNING}.teaching.load_teacher", lambda progress: None)
        monkeypatch.setattr(f"{LEARNING}.teacher.outline_as_one_tile", self.outline)
        monkeypatch.setattr(f"{LEARNING}.teaching.fine_tune", self.fine_tune)
        monkeypatch.setattr(f"{LEARNING}.teaching.VARIANTS", [Variant(1, strictness=0)])

    def outline(self, _model, image, _rounds):
        return self.truths[image.tobytes()].astype("int32")

    def fine_tune(self, photos, *_options):
        self.learnt = photos
        return self.result


class Pupil(Crusher):
    def __init__(self, site, stand_ins, name="Pupil"):
        super().__init__(site, name, outline_weights=poor_weights())
        self.stand_ins = stand_ins

    def photograph(self, day, numbers):
        """Send a frame of each of those loads, on that day after the first."""
        frames = []
        for minute, number in enumerate(numbers):
            load = stones(number)
            self.stand_ins.truths[load.image.tobytes()] = load.labels
            at = MONDAY + timedelta(days=day, minutes=minute)
            frames.append(self.site.send(load.image, at=at, stream=self.stream))
        return frames

    def run_two_days(self):
        return self.photograph(0, range(200, 208)), self.photograph(1, range(208, 211))

    def teach(self, **options):
        run = start_run(self.stream, "segmenter", "the test", **options)
        drain()
        run.refresh_from_db()
        return run
