"""Measuring a frame for mass, and the two recipes that learn from those measurements."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import cv2
import numpy as np

from estimators import ensemble
from estimators.arrays import Floats, Image
from estimators.camera import Setup
from estimators.ensemble import Candidate, Member
from estimators.features import Features, average
from estimators.mass import paper
from estimators.mass.familiarity import Familiar
from estimators.mass.pieces import piece_sums
from estimators.models import AmountModel, Example, Method
from estimators.quantities import Estimator
from estimators.regression import ridge
from estimators.screening import examine
from estimators.validation.folds import grouped_folds


def measure(image: Image, setup: Setup) -> Features:
    region = setup.region(image)
    health = examine(region)
    health.check_exposure()
    side_px = math.sqrt(region.shape[0] * region.shape[1])
    return {
        "health": np.array(astuple(health), np.float32),
        "side": np.array([side_px, side_px * math.sqrt(math.prod(setup.pixel_mm or [0]))]),
        "paper": paper.paper_features(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)),
        "pieces": piece_sums(region),
    }


def _logs(sums: Floats) -> Floats:
    # Each floor is about what one small piece adds, so that a missing one is no outlier.
    return np.log(sums + np.array([1e-3, 1e-3, 1e-3, 1e-5, 1e-7, 1e-4, 1e-4, 1e-5])).ravel()


VIEWS: ensemble.Views = {
    "whole-image features": lambda frame: frame["paper"],
    "sums over pieces": lambda frame: frame["pieces"].ravel().astype(float),
    "log sums over pieces": lambda frame: _logs(frame["pieces"]),
    "log sums over light pieces": lambda frame: _logs(frame["pieces"][1]),
}
CANDIDATES = (
    Candidate("whole-image features", ridge),
    Candidate("whole-image features", ridge, "root"),
    Candidate("sums over pieces", ridge),
    Candidate("log sums over pieces", ridge, "log"),
    Candidate("log sums over light pieces", ridge, "log"),
)


class MassModel(AmountModel, frozen=True, kw_only=True):
    UNIT = "g"
    EXTENSIVE = True

    members: list[Member]
    familiar: Familiar

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.method.target else 0, math.inf

    def predict(self, frame: Features) -> float:
        self.familiar.check(frame)
        if self.familiar.is_empty(frame) and not self.method.target:
            return 0.0
        return ensemble.predict(self.members, VIEWS, frame)


def fit(examples: Sequence[Example], method: Method) -> MassModel:
    """Where frames add up, their mean features go with their mean mass."""
    frames = [average(example.frames) for example in examples]
    y = np.array([e.amount / (len(e.frames) if e.adds_up else 1) for e in examples])
    folds = grouped_folds([example.group for example in examples], 5, method.seed)
    if method.recipe == "paper":
        x = np.array([frame["paper"] for frame in frames])
        errors = paper.validation_errors(x, y, folds)
        best = min(errors, key=errors.__getitem__)
        members = [Member("whole-image features", paper.MODELS[best](x, y))]
        summary = f"{best} on the paper's 18 features"
    else:
        members = ensemble.blend(CANDIDATES, VIEWS, frames, y, folds)
        summary = f"ridge regressions on {ensemble.describe(members)}"
    familiar = Familiar.fit([frame for example in examples for frame in example.frames])
    return MassModel(method=method, summary=summary, members=members, familiar=familiar)


ESTIMATOR = Estimator(measure, fit, MassModel)
