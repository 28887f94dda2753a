"""Measuring a frame for mass, and the two recipes that learn from those measurements."""

import math
from collections.abc import Sequence
from dataclasses import astuple, replace

import cv2
import numpy as np
from msgspec import structs

from estimators import ensemble
from estimators.arrays import Floats, Image
from estimators.camera import Setup
from estimators.ensemble import Member
from estimators.errors import Refusal
from estimators.features import Features, average
from estimators.mass import paper, recipes
from estimators.mass.appearance import appearance
from estimators.mass.familiarity import Familiar
from estimators.mass.pieces import piece_features
from estimators.models import AmountModel, Example, Method, Weights
from estimators.quantities import Estimator
from estimators.results import Amount
from estimators.screening import examine
from estimators.validation.folds import grouped_folds


def measure(image: Image, setup: Setup) -> Features:
    """`side` has the region's mean side in pixels and in mm, and its length along the belt."""
    region = setup.region(setup.corrected(image))
    health = examine(region)
    health.check_exposure()
    side_px = math.sqrt(region.shape[0] * region.shape[1])
    wide, high = setup.pixel_mm or (0, 0)
    return {
        "health": np.array(astuple(health), np.float32),
        "side": np.array([side_px, side_px * math.sqrt(wide * high), len(region) * high]),
        "paper": paper.paper_features(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)),
        **piece_features(region),
        **({"appearance": appearance(region)} if setup.pretrained else {}),
    }


class MassModel(AmountModel, frozen=True, kw_only=True):
    UNIT = "g"
    EXTENSIVE = True

    members: list[Member]
    familiar: Familiar

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.method.target else 0, math.inf

    def estimate(self, frames: Sequence[Features], weights: Weights = None) -> Amount:
        """With the length of belt that a single frame shows, which a mass flow needs."""
        amount, length_mm = super().estimate(frames, weights), float(frames[0]["side"][2])
        known = length_mm and len(frames) == 1
        return replace(amount, details={"length_mm": round(length_mm, 3)}) if known else amount

    def predict(self, frame: Features) -> float:
        self.familiar.check(frame)
        if self.familiar.is_empty(frame) and not self.method.target:
            return 0.0
        if self.method.setup.pretrained and "appearance" not in frame:
            raise Refusal("the model needs pretrained features, which this frame lacks")
        (mass,) = ensemble.predict(self.members, recipes.VIEWS, [frame])
        return self.familiar.check_mass(float(mass))


def per_frame(examples: Sequence[Example]) -> tuple[list[Features], Floats]:
    """Where frames add up, their mean features go with their mean mass."""
    frames = [average(example.frames, example.weights) for example in examples]
    return frames, np.array([e.amount / sum(e.weights or [1]) for e in examples])


def fit(examples: Sequence[Example], method: Method) -> MassModel:
    frames, y = per_frame(examples)
    folds = grouped_folds(
        [example.group for example in examples],
        5 if method.recipe == "paper" or len(y) > 200 else 10,
        method.seed,
    )
    every_frame = [frame for example in examples for frame in example.frames]
    weighed = np.repeat(y, [len(example.frames) for example in examples])
    familiar = Familiar.fit(every_frame, weighed)
    if method.recipe == "paper":
        x = np.array([frame["paper"] for frame in frames])
        errors = paper.validation_errors(x, y, folds)
        best = min(errors, key=errors.__getitem__)
        members = [Member(recipes.PAPER, paper.MODELS[best](x, y))]
        summary = f"{best} on the paper's 18 features"
    else:
        # Empty frames are recognised, not regressed, and they have no logarithm.
        loaded = np.flatnonzero(y)
        rows = loaded if len(set(folds[loaded])) > 1 else np.arange(len(y))
        members = recipes.choose([frames[row] for row in rows], y[rows], folds[rows])
        summary = f"ridge regressions on {ensemble.describe(members)}"
    pretrained = any(member.view == recipes.PRETRAINED for member in members)
    method = structs.replace(method, setup=replace(method.setup, pretrained=pretrained))
    return MassModel(method=method, summary=summary, members=members, familiar=familiar)


ESTIMATOR = Estimator(measure, fit, MassModel)
