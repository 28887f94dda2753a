"""Measuring a cut face's colour, and the two recipes that learn copper content from it."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import cv2
import numpy as np
from msgspec import structs

from estimators.copper import paper
from estimators.copper.face import at_working_size, examine_face
from estimators.copper.features import CopperFeatures
from estimators.copper.quantity import COPPER
from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import log_trait
from estimators.imaging.screening import examine
from estimators.learning import ensemble
from estimators.learning.ensemble import Candidate, Member
from estimators.learning.estimator import Estimator
from estimators.learning.models import AmountModel, Example, Method
from estimators.learning.regression import locus, lssvr
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Image
from estimators.values.features import average

GAMMAS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
LEAST_COLOUR = 3
"""Channels that differ by less than this everywhere are those of a grey image."""
MOSTLY_DEFECT = 0.8
CARD_LEVELS = (20, 250)
NEARBY = 0.25
"""How far a tint may lie from every training tint, as a share of their whole range."""
LEAST_RANGE = 0.06
"""About ten points of copper, so that a model of one narrow grade does not refuse its noise."""


def measure(image: Image, setup: Setup) -> CopperFeatures:
    image = setup.corrected(image)
    region = at_working_size(setup.region(image))
    examine(region[::3, ::3]).check_exposure()
    red, green, blue = cv2.split(region)
    if max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue)) < LEAST_COLOUR:
        raise Refusal("a grey image: copper is read from colour")
    filtered, face = cv2.medianBlur(region, 3), examine_face(region)
    luminance_deviation, edge_pct = paper.screen(filtered)
    card_rgb = None
    if setup.card:
        card_rgb = np.array(cv2.mean(setup.card.cut(image, "grey card"))[:3])
    return CopperFeatures(
        luminance_deviation=luminance_deviation,
        edge_pct=edge_pct,
        mean_rgb=np.array(cv2.mean(filtered)[:3]),
        sound_rgb=face.rgb,
        defect_share=cv2.mean(face.defects)[0],
        card_rgb=card_rgb,
    )


def check_frame(frame: CopperFeatures, method: Method) -> None:
    if method.recipe == "paper":
        if not method.target:
            paper.check_screen(frame.luminance_deviation, frame.edge_pct)
        return
    if not method.target and frame.defect_share > MOSTLY_DEFECT:
        raise Refusal("the face is mostly defect or glare: cut the sample again")
    if not method.setup.card:
        return
    if frame.card_rgb is None:
        raise Refusal("the model needs the grey card, and none is set up")
    low, high = CARD_LEVELS
    if not low <= frame.card_rgb.min() <= frame.card_rgb.max() <= high:
        raise Refusal("the grey card is hidden, too dark or overexposed")


def _log_rgb(frame: CopperFeatures, method: Method) -> Floats:
    if method.recipe == "paper":
        return np.log(frame.mean_rgb + 1)
    rgb = frame.mean_rgb if method.target else frame.sound_rgb
    if not method.setup.card:
        return np.log(rgb + 1)
    assert frame.card_rgb is not None
    return np.log(rgb + 1) - np.log(frame.card_rgb + 1)


def _tint(frame: CopperFeatures, method: Method) -> Floats:
    red, green, blue = _log_rgb(frame, method)
    return np.array([red - green, blue - green])


def _views(
    method: Method, viewpoint: Floats | None = None, facing: float = 0
) -> ensemble.Views[CopperFeatures]:
    return {
        "angle": lambda frame: paper.colour_angle(frame.mean_rgb[None], viewpoint, facing),
        "tint": partial(_tint, method=method),
        "colour": partial(_log_rgb, method=method),
    }


class CopperModel(AmountModel, frozen=True, kw_only=True):
    UNIT = COPPER.unit
    EXTENSIVE = False

    members: list[Member]
    tints: Floats
    brightness: tuple[float, float]
    viewpoint: Floats
    facing: float

    @property
    def limits(self) -> tuple[float, float]:
        return (-math.inf, math.inf) if self.method.target else (0, 100)

    def predict(self, frame: CopperFeatures) -> float:
        check_frame(frame, self.method)
        nearest = np.linalg.norm(self.tints - _tint(frame, self.method), axis=1).min()
        whole_range = max(float(np.linalg.norm(np.ptp(self.tints, axis=0))), LEAST_RANGE)
        if nearest > (2 if self.method.target else 1) * NEARBY * whole_range:
            raise Refusal("the colour is outside the range that the model was calibrated on")
        (dimmest, brightest), light = self.brightness, _log_rgb(frame, self.method).mean()
        reads_light = any(member.view == "colour" for member in self.members)
        margin = max(0.5 * (brightest - dimmest), 0.08) if reads_light else 0.7
        if not dimmest - margin <= light <= brightest + margin:
            raise Refusal("darker or brighter than the faces that the model learnt from")
        views = _views(self.method, self.viewpoint, self.facing)
        return float(ensemble.predict(self.members, views, [frame])[0])


def fit(examples: Sequence[Example], method: Method) -> CopperModel:
    frames = [average(example.frames) for example in examples]
    y = np.array([example.amount for example in examples])
    folds = grouped_folds([example.group for example in examples], len(y), method.seed)
    viewpoint, facing = paper.fit_viewpoint(np.array([frame.mean_rgb for frame in frames]), y)
    x = {
        name: np.array([view(frame) for frame in frames])
        for name, view in _views(method, viewpoint, facing).items()
    }
    if method.recipe == "paper":
        members = [Member("angle", lssvr(x["angle"], y, folds, GAMMAS)[0])]
        summary = "LSSVR on the transformed colour vector angle"
    else:
        # A few dozen samples are too few to choose among these, and their mean beats the choice.
        # Brightness tells of the metal only where a card shows what the lamp and exposure did.
        views = ("tint", "colour") if method.setup.card or method.target else ("tint",)
        kernels = [Candidate(view, partial(lssvr, gammas=GAMMAS)) for view in views]
        blended, _ = ensemble.blend(ensemble.fit_each(kernels, _views(method), frames, y, folds), y)
        members = [
            *(structs.replace(member, share=0.5 * member.share) for member in blended),
            *(Member(view, locus(x[view], y, folds), share=0.5 / len(views)) for view in views),
        ]
        summary = "LSSVR and calibration curves on the sound metal's colour"
        summary += ", over the grey card" if method.setup.card else ""
    return CopperModel(
        method=method,
        summary=summary,
        members=members,
        tints=x["tint"],
        brightness=(float(x["colour"].mean(1).min()), float(x["colour"].mean(1).max())),
        viewpoint=viewpoint,
        facing=facing,
    )


def image_traits(frame: CopperFeatures) -> dict[str, float]:
    lamp_rgb = frame.card_rgb
    if lamp_rgb is None:
        lamp_rgb = np.ones(3)
    red, _green, blue = log_trait(lamp_rgb)
    return {"brightness": log_trait(frame.sound_rgb).mean(), "the lamp's colour": red - blue}


def paper_report(
    examples: Sequence[Example], defective: Sequence[bool], seed: int
) -> Iterable[str]:
    # The report needs scikit-learn, which is slow to import.
    from estimators.copper import paper_report

    return paper_report.paper_report(examples, defective, seed)


ESTIMATOR = Estimator(
    measure=measure,
    fit=fit,
    features_type=CopperFeatures,
    model_type=CopperModel,
    check_frame=check_frame,
    image_traits=image_traits,
    paper_report=paper_report,
)
