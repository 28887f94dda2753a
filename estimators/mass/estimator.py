"""Measuring a frame for mass, and the two recipes that learn from those measurements."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from msgspec import structs

from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import log_trait
from estimators.imaging.screening import examine
from estimators.learning import ensemble
from estimators.learning.ensemble import Blend, Candidate, Fitted, Member
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method
from estimators.learning.regression import ridge
from estimators.mass import paper, recipes
from estimators.mass.appearance import appearance
from estimators.mass.familiarity import Familiar
from estimators.mass.features import MassFeatures, QuickFeatures, StoredMassFeatures, in_detail
from estimators.mass.model import MassModel, SketchBlend
from estimators.mass.outside import with_belt_outside
from estimators.mass.overlay import overlay
from estimators.mass.pieces import piece_sums
from estimators.mass.recipes import Levelled
from estimators.mass.sketch import sketch_of
from estimators.mass.usual_scene import UsualScene
from estimators.reports.content import ReportPart
from estimators.translation import gettext_noop
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Image, Integers
from estimators.values.features import average

PAPER_FOLDS = 5
AUTO_FOLDS = 10
MANY_EXAMPLES = 200
"""With more than this, `auto` too makes do with the paper's folds."""
ENOUGH_SKETCHED = 10
"""If only some of the examples have a sketch, it is learnt from once this many have."""


def measure(image: Image, setup: Setup) -> QuickFeatures:
    """Measure an RGB frame: also in detail, unless the set-up asks only for a sketch."""
    region = setup.region(setup.corrected(image))
    length_px = len(region)
    placement = setup.for_image(image).placement
    if placement:
        region = with_belt_outside(region, placement.is_outside)
        length_px = placement.usual_size.height
    side_px = math.sqrt(region.shape[0] * region.shape[1])
    pixel_width_mm, pixel_height_mm = setup.pixel_mm or (0, 0)
    quality = examine(region)
    quick = QuickFeatures(
        side_px=side_px,
        side_mm=side_px * math.sqrt(pixel_width_mm * pixel_height_mm),
        length_mm=length_px * pixel_height_mm,
        sketch=sketch_of(region),
        appearance=appearance(region) if setup.pretrained else None,
        darkest=quality.darkest,
        median=quality.median,
        brightest=quality.brightest,
        softness=quality.softness,
    )
    if setup.sketch_only:
        return quick

    sums = piece_sums(region)
    return MassFeatures(
        **structs.asdict(quick),
        paper=paper.paper_features(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)),
        pieces=sums.pieces,
        shades=sums.shades,
        texture=sums.texture,
    )


def check_frame(frame: QuickFeatures, method: Method) -> None:
    """Every recipe learns from the features in detail."""
    in_detail(frame)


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
    folds = _folds_of(examples, method)
    if method.recipe == "paper":
        blend = _fit_paper(frames, masses, folds)
        summary = "the paper's regressions on its 18 features"
    else:
        blend = recipes.choose(recipes.VIEWS, frames, masses, folds)
        summary = f"ridge regressions on {ensemble.describe(blend.members)}"
    familiar = Familiar.fit(*_every_frame(examples, masses))
    model = MassModel(method=method, summary=summary, members=blend.members, familiar=familiar)

    sketched = [example for example in examples if all(frame.sketch for frame in example.frames)]
    has_folds = len({example.group for example in sketched}) > 1
    if has_folds and len(sketched) >= min(len(examples), ENOUGH_SKETCHED):
        model = _with_sketch(model, sketched, blend.rmse)
    return _asking_for_what_it_reads(model)


def _folds_of(examples: Sequence[Example], method: Method) -> Integers:
    fold_count = AUTO_FOLDS
    if method.recipe == "paper" or len(examples) > MANY_EXAMPLES:
        fold_count = PAPER_FOLDS
    return grouped_folds([example.group for example in examples], fold_count, method.seed)


def _every_frame(examples: Sequence[Example], masses: Floats) -> tuple[list[MassFeatures], Floats]:
    """List all the examples' frames, and repeat the (examples,) masses for each of them."""
    frames = [frame for example in examples for frame in example.frames]
    return frames, np.repeat(masses, [len(example.frames) for example in examples])


def _fit_paper(frames: Sequence[MassFeatures], masses: Floats, folds: Integers) -> Blend:
    """Blend the paper's regressions as `auto` blends its own, with a tuned ridge among them."""
    tuned = [Candidate(recipes.PAPER, ridge)]
    pool = ensemble.fit_each(tuned, recipes.VIEWS, frames, masses, folds)
    features = np.array([frame.paper for frame in frames])
    for name, held_out in paper.held_out_by_model(features, masses, folds).items():
        member = Member(recipes.PAPER, paper.MODELS[name](features, masses))
        pool.append(Fitted(member, held_out))
    return ensemble.blend(pool, masses)


def _with_sketch(model: MassModel, examples: Sequence[Example], rmse: float) -> MassModel:
    """Add what the sketches teach. `rmse` is that of the model's blend in detail."""
    frames, masses = per_frame(examples)
    every_frame, every_mass = _every_frame(examples, masses)
    sketches = [frame.sketch for frame in every_frame if frame.sketch]
    model = structs.replace(model, scene=UsualScene.fit(sketches, every_mass))
    if model.method.recipe == "paper":
        return model

    folds = _folds_of(examples, model.method)

    def fit_blend(is_sturdy: bool) -> SketchBlend:
        levelled = [Levelled.of(frame, is_sturdy=is_sturdy) for frame in frames]
        blend = recipes.choose(recipes.SKETCH_VIEWS, levelled, masses, folds)
        return SketchBlend(blend.members, error_ratio=(blend.rmse + 1e-9) / (rmse + 1e-9))

    keen = fit_blend(is_sturdy=False)
    model = structs.replace(model, keen=keen, sturdy=fit_blend(is_sturdy=True))
    if not model.prefers_sketch:
        return model
    summary = f"ridge regressions at a sketch, on {ensemble.describe(keen.members)}"
    return structs.replace(model, summary=summary)


def _asking_for_what_it_reads(model: MassModel) -> MassModel:
    """Spare the frames of this model the slow measurements that it has no use for."""
    members = list(model.members)
    for blend in (model.keen, model.sturdy):
        if blend:
            members += blend.members
    setup = replace(
        model.method.setup,
        pretrained=any(member.view == recipes.PRETRAINED for member in members),
        sketch_only=model.prefers_sketch,
    )
    return structs.replace(model, method=structs.replace(model.method, setup=setup))


def image_traits(frame: QuickFeatures) -> dict[str, float]:
    """Name the traits by which a change of the camera shows. The offsets calm small values."""
    return {
        gettext_noop("brightness"): float(log_trait(frame.median + 4)),
        gettext_noop("shadows"): float(log_trait(frame.darkest + 8)),
        gettext_noop("sharpness"): float(log_trait(frame.softness + 1)),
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
    stored_type=StoredMassFeatures,
    model_type=MassModel,
    check_frame=check_frame,
    image_traits=image_traits,
    overlay=overlay,
    paper_report=paper_report,
)
