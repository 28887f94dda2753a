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
from estimators.reports.content import ReportPart
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Image, Integers
from estimators.values.features import average
from estimators.values.results import Amount

PAPER_FOLDS = 5
AUTO_FOLDS = 10
MANY_EXAMPLES = 200
"""With more than this, `auto` too makes do with the paper's folds."""


def measure(image: Image, setup: Setup) -> MassFeatures:
    """Measure an RGB frame, or raise `Refusal` if it is too dark or too bright."""
    region = setup.region(setup.corrected(image))
    quality = examine(region)
    quality.check_exposure()
    side_px = math.sqrt(region.shape[0] * region.shape[1])
    pixel_width_mm, pixel_height_mm = setup.pixel_mm or (0, 0)
    sums = piece_sums(region)
    return MassFeatures(
        darkest=quality.darkest,
        median=quality.median,
        brightest=quality.brightest,
        softness=quality.softness,
        side_px=side_px,
        side_mm=side_px * math.sqrt(pixel_width_mm * pixel_height_mm),
        length_mm=len(region) * pixel_height_mm,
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
        if self.method.target:
            return -math.inf, math.inf
        return 0, math.inf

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
        mass = float(ensemble.predict(self.members, recipes.VIEWS, [frame])[0])
        self.familiar.check_mass(mass)
        return mass


def per_frame(examples: Sequence[Example]) -> tuple[list[MassFeatures], Floats]:
    """Give each example's mean features, and the (examples,) mean mass of one of its frames."""
    frames = []
    masses = []
    for example in examples:
        frames.append(average(example.frames, example.weights))
        if example.weights:
            masses.append(example.amount / sum(example.weights))
        else:
            masses.append(float(example.amount))
    return frames, np.array(masses)


def fit(examples: Sequence[Example], method: Method) -> MassModel:
    frames, masses = per_frame(examples)
    fold_count = AUTO_FOLDS
    if method.recipe == "paper" or len(examples) > MANY_EXAMPLES:
        fold_count = PAPER_FOLDS
    folds = grouped_folds([example.group for example in examples], fold_count, method.seed)

    every_frame = [frame for example in examples for frame in example.frames]
    every_mass = np.repeat(masses, [len(example.frames) for example in examples])
    familiar = Familiar.fit(every_frame, every_mass)

    if method.recipe == "paper":
        members, summary = _fit_paper(frames, masses, folds)
    else:
        members, summary = _fit_auto(frames, masses, folds)

    # Frames need the pretrained network only if the chosen model reads its features.
    pretrained = any(member.view == recipes.PRETRAINED for member in members)
    method = structs.replace(method, setup=replace(method.setup, pretrained=pretrained))
    return MassModel(method=method, summary=summary, members=members, familiar=familiar)


def _fit_paper(
    frames: Sequence[MassFeatures], masses: Floats, folds: Integers
) -> tuple[list[Member], str]:
    """Fit the best of the paper's regressions, and say which that is."""
    features = np.array([frame.paper for frame in frames])
    errors = paper.validation_errors(features, masses, folds)
    best = min(errors, key=lambda name: errors[name])
    regression = paper.MODELS[best](features, masses)
    return [Member(recipes.PAPER, regression)], f"{best} on the paper's 18 features"


def _fit_auto(
    frames: Sequence[MassFeatures], masses: Floats, folds: Integers
) -> tuple[list[Member], str]:
    """Fit the best blend of ridge regressions, and say what is in it."""
    # Empty frames are recognised, not regressed, and they have no logarithm.
    rows = np.flatnonzero(masses)
    can_validate = len(set(folds[rows])) > 1
    if not can_validate:
        rows = np.arange(len(masses))
    members = recipes.choose([frames[row] for row in rows.tolist()], masses[rows], folds[rows])
    return members, f"ridge regressions on {ensemble.describe(members)}"


def image_traits(frame: MassFeatures) -> dict[str, float]:
    """Name the traits by which a change of the camera shows. The offsets calm small values."""
    return {
        "brightness": float(log_trait(frame.median + 4)),
        "shadows": float(log_trait(frame.darkest + 8)),
        "sharpness": float(log_trait(frame.softness + 1)),
    }


def paper_report(
    examples: Sequence[Example], defective: Sequence[bool], seed: int
) -> Iterable[ReportPart]:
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
