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
from estimators.reports.content import ReportPart
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Image, Integers
from estimators.values.features import average

GAMMAS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
"""The widths of LSSVR's kernel that are tried."""
LEAST_COLOUR = 3
"""Channels that differ by less than this everywhere are those of a grey image."""
MOSTLY_DEFECT = 0.8
CARD_LEVELS = (20, 250)
"""Each channel of a usable grey card lies between these."""
NEARBY = 0.25
"""How far a tint may lie from every training tint, as a share of their whole range."""
LEAST_RANGE = 0.06
"""About ten points of copper, so that a model of one narrow grade does not refuse its noise."""
LIGHT_MARGIN = 0.7
"""How far the log of the light may lie outside its training range, if only the tint is read."""
LEAST_LIGHT_MARGIN = 0.08
"""The same for a model that reads the light too. It allows half its range, or at least this."""


def measure(image: Image, setup: Setup) -> CopperFeatures:
    """Measure an RGB frame, or raise `Refusal` if it is badly exposed or has no colour."""
    image = setup.corrected(image)
    region = at_working_size(setup.region(image))
    examine(region[::3, ::3]).check_exposure()
    if _is_grey(region):
        raise Refusal("a grey image: copper is read from colour")
    face = examine_face(region)
    filtered = cv2.medianBlur(region, 3)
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


def _is_grey(region: Image) -> bool:
    red, green, blue = cv2.split(region)
    most_red = cv2.norm(green, red, cv2.NORM_INF)
    most_blue = cv2.norm(green, blue, cv2.NORM_INF)
    return max(most_red, most_blue) < LEAST_COLOUR


def check_frame(frame: CopperFeatures, method: Method) -> None:
    """Raise `Refusal` if no model of this method could use the frame."""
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
    """Give the (3,) logarithms of the colour that the method reads, over its grey card if any."""
    if method.recipe == "paper":
        return np.log(frame.mean_rgb + 1)
    rgb = frame.mean_rgb if method.target else frame.sound_rgb
    if not method.setup.card:
        return np.log(rgb + 1)
    assert frame.card_rgb is not None
    return np.log(rgb + 1) - np.log(frame.card_rgb + 1)


def _tint(frame: CopperFeatures, method: Method) -> Floats:
    """Give the (2,) logarithms of red and of blue over green, which no exposure changes."""
    red, green, blue = _log_rgb(frame, method)
    return np.array([red - green, blue - green])


def _views(
    method: Method, viewpoint: Floats | None = None, facing: float = 0
) -> ensemble.Views[CopperFeatures]:
    """Name the ways to turn a frame into a regression's inputs. Model files store the names."""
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
    """(examples, 2): the `_tint` of each training face."""
    brightness: tuple[float, float]
    """The least and the most mean `_log_rgb` among them."""
    viewpoint: Floats
    facing: float
    """These two are from `paper.fit_viewpoint`."""

    @property
    def limits(self) -> tuple[float, float]:
        if self.method.target:
            return -math.inf, math.inf
        return 0, 100

    def predict(self, frame: CopperFeatures) -> float:
        check_frame(frame, self.method)
        self._check_tint(frame)
        self._check_light(frame)
        views = _views(self.method, self.viewpoint, self.facing)
        return float(ensemble.predict(self.members, views, [frame])[0])

    def _check_tint(self, frame: CopperFeatures) -> None:
        whole_range = max(float(np.linalg.norm(np.ptp(self.tints, axis=0))), LEAST_RANGE)
        allowed = NEARBY * whole_range
        if self.method.target:
            allowed *= 2
        nearest = np.linalg.norm(self.tints - _tint(frame, self.method), axis=1).min()
        if nearest > allowed:
            raise Refusal("the colour is outside the range that the model was calibrated on")

    def _check_light(self, frame: CopperFeatures) -> None:
        dimmest, brightest = self.brightness
        margin = LIGHT_MARGIN
        if any(member.view == "colour" for member in self.members):
            margin = max(0.5 * (brightest - dimmest), LEAST_LIGHT_MARGIN)
        light = _log_rgb(frame, self.method).mean()
        if not dimmest - margin <= light <= brightest + margin:
            raise Refusal("darker or brighter than the faces that the model learnt from")


def fit(examples: Sequence[Example], method: Method) -> CopperModel:
    frames = [average(example.frames) for example in examples]
    contents = np.array([example.amount for example in examples])
    # Each group is a fold of its own.
    folds = grouped_folds([example.group for example in examples], len(examples), method.seed)
    mean_rgb = np.array([frame.mean_rgb for frame in frames])
    viewpoint, facing = paper.fit_viewpoint(mean_rgb, contents)
    inputs = {}
    for name, view in _views(method, viewpoint, facing).items():
        inputs[name] = np.array([view(frame) for frame in frames])

    if method.recipe == "paper":
        regression, _ = lssvr(inputs["angle"], contents, folds, GAMMAS)
        members = [Member("angle", regression)]
        summary = "LSSVR on the transformed colour vector angle"
    else:
        members = _fit_auto(frames, inputs, contents, folds, method)
        summary = "LSSVR and calibration curves on the sound metal's colour"
        if method.setup.card:
            summary += ", over the grey card"

    lights = inputs["colour"].mean(axis=1)
    return CopperModel(
        method=method,
        summary=summary,
        members=members,
        tints=inputs["tint"],
        brightness=(float(lights.min()), float(lights.max())),
        viewpoint=viewpoint,
        facing=facing,
    )


def _fit_auto(
    frames: Sequence[CopperFeatures],
    inputs: dict[str, Floats],
    contents: Floats,
    folds: Integers,
    method: Method,
) -> list[Member]:
    """Fit LSSVR and calibration curves, and give each kind half of the answer.

    A few dozen samples are too few to choose between them, and their mean beats the choice.
    `inputs` has (frames, numbers) for each view.
    """
    views = ["tint"]
    # Brightness tells of the metal only where a card shows what the lamp and exposure did.
    if method.setup.card or method.target:
        views.append("colour")
    kernels = [Candidate(view, partial(lssvr, gammas=GAMMAS)) for view in views]
    fitted = ensemble.fit_each(kernels, _views(method), frames, contents, folds)
    blended, _ = ensemble.blend(fitted, contents)

    members = [structs.replace(member, share=0.5 * member.share) for member in blended]
    for view in views:
        curve = locus(inputs[view], contents, folds)
        members.append(Member(view, curve, share=0.5 / len(views)))
    return members


def image_traits(frame: CopperFeatures) -> dict[str, float]:
    """Name the traits by which a change of the camera or the lamp shows."""
    lamp_rgb = frame.card_rgb
    if lamp_rgb is None:
        lamp_rgb = np.ones(3)
    red, _green, blue = log_trait(lamp_rgb)
    return {"brightness": log_trait(frame.sound_rgb).mean(), "the lamp's colour": red - blue}


def paper_report(
    examples: Sequence[Example], defective: Sequence[bool], seed: int
) -> Iterable[ReportPart]:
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
