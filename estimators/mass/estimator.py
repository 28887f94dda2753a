"""Measuring a frame for mass, and the two recipes that learn from those measurements."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from msgspec import structs

from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import log_trait
from estimators.imaging.screening import examine
from estimators.learning import ensemble
from estimators.learning.ensemble import Member
from estimators.learning.estimator import Estimator
from estimators.learning.models import AmountModel, Example, Method, Weights
from estimators.mass import paper, recipes
from estimators.mass.appearance import appearance
from estimators.mass.familiarity import Familiar
from estimators.mass.features import MassFeatures
from estimators.mass.pieces import piece_sums
from estimators.mass.quantity import MASS
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Image
from estimators.values.features import average
from estimators.values.results import Amount


def measure(image: Image, setup: Setup) -> MassFeatures:
    region = setup.region(setup.corrected(image))
    health = examine(region)
    health.check_exposure()
    side_px = math.sqrt(region.shape[0] * region.shape[1])
    wide, high = setup.pixel_mm or (0, 0)
    sums = piece_sums(region)
    return MassFeatures(
        darkest=health.darkest,
        median=health.median,
        brightest=health.brightest,
        softness=health.softness,
        side_px=side_px,
        side_mm=side_px * math.sqrt(wide * high),
        length_mm=len(region) * high,
        paper=paper.paper_features(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)),
        pieces=sums.pieces,
        shades=sums.shades,
        texture=sums.texture,
        appearance=appearance(region) if setup.pretrained else None,
    )


class MassModel(AmountModel, frozen=True, kw_only=True):
    UNIT = MASS.unit
    EXTENSIVE = True

    members: list[Member]
    familiar: Familiar

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.method.target else 0, math.inf

    def estimate(self, frames: Sequence[MassFeatures], weights: Weights = None) -> Amount:
        """Estimate the mass; for a single frame, also give the length of belt that it shows."""
        amount = super().estimate(frames, weights)
        if len(frames) == 1 and frames[0].length_mm:
            return replace(amount, length_mm=round(frames[0].length_mm, 3))
        return amount

    def predict(self, frame: MassFeatures) -> float:
        self.familiar.check(frame)
        if self.familiar.is_empty(frame) and not self.method.target:
            return 0.0
        if self.method.setup.pretrained and frame.appearance is None:
            raise Refusal("the model needs pretrained features, which this frame lacks")
        (mass,) = ensemble.predict(self.members, recipes.VIEWS, [frame])
        return self.familiar.check_mass(float(mass))


def per_frame(examples: Sequence[Example]) -> tuple[list[MassFeatures], Floats]:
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
        x = np.array([frame.paper for frame in frames])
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


def image_traits(frame: MassFeatures) -> dict[str, float]:
    return {
        "brightness": float(log_trait(frame.median + 4)),
        "shadows": float(log_trait(frame.darkest + 8)),
        "sharpness": float(log_trait(frame.softness + 1)),
    }


def paper_report(
    examples: Sequence[Example], defective: Sequence[bool], seed: int
) -> Iterable[str]:
    # The report needs scikit-learn, which is slow to import.
    from estimators.mass import paper_report

    return paper_report.paper_report(examples, seed)


ESTIMATOR = Estimator(
    measure=measure,
    fit=fit,
    features_type=MassFeatures,
    model_type=MassModel,
    image_traits=image_traits,
    paper_report=paper_report,
)
