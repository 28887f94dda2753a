"""Measuring a cut face's colour, and the two recipes that learn copper content from it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from msgspec import structs

from estimators.copper import colour, paper, reference
from estimators.copper.conditions import Conditions
from estimators.copper.face import at_working_size, examine_face, quantile
from estimators.copper.features import CopperFeatures
from estimators.copper.model import CopperModel, check_frame, views
from estimators.copper.overlay import overlay
from estimators.copper.reference import KnownPiece, TrainingFace
from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import log_trait
from estimators.imaging.screening import examine
from estimators.learning import ensemble
from estimators.learning.ensemble import Candidate, Member
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method
from estimators.learning.reference import ReferenceMethod
from estimators.learning.regression import locus, lssvr
from estimators.reports.content import ReportPart
from estimators.translation import gettext_noop
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Image, Integers
from estimators.values.features import average

GAMMAS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
"""The widths of LSSVR's kernel that are tried."""
LEAST_COLOUR = 3
"""Channels that differ by less than this everywhere are those of a grey image."""
LEAST_GROUPS = 3
CARD_CELLS = (4, 4)
GRAIN_PATCH_PX = 64
BLACK_SAMPLES_A_SIDE = 48
BLACK_SHARE = 0.02
"""The darkest part of an image is this share of it."""


def measure(image: Image, setup: Setup) -> CopperFeatures:
    """Measure an RGB frame, or raise `Refusal` if it is badly exposed or has no colour."""
    image = setup.corrected(image)
    region = at_working_size(setup.region(image))
    examine(region[::3, ::3]).check_exposure()
    if _is_grey(region):
        raise Refusal("a grey image: copper is read from colour")
    placement = setup.for_image(image).placement
    inside = (~placement.outside_on(region.shape)).view(np.uint8) if placement else None
    face = examine_face(region, inside)
    filtered = cv2.medianBlur(region, 3)
    luminance_deviation, edge_pct = paper.screen(filtered)
    card_rgb = None
    card_unevenness = None
    card_colour_grain = None
    if setup.card:
        card = setup.card.cut(image, "grey card")
        card_rgb = np.array(cv2.mean(card)[:3])
        card_unevenness = _unevenness(card)
        card_colour_grain = _colour_grain(card)
    return CopperFeatures(
        luminance_deviation=luminance_deviation,
        edge_pct=edge_pct,
        mean_rgb=np.array(cv2.mean(filtered, inside)[:3]),
        sound_rgb=face.rgb,
        defect_share=cv2.mean(face.defects, inside)[0],
        card_rgb=card_rgb,
        card_unevenness=card_unevenness,
        card_colour_grain=card_colour_grain,
        black_level=_black_level(image),
    )


def _unevenness(card: Image) -> float:
    cells = cv2.resize(card, CARD_CELLS, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    return float((np.ptp(cells, axis=0) / (cells.mean(axis=0) + 1)).max())


def _colour_grain(card: Image) -> float:
    patch = card[:GRAIN_PATCH_PX:2, :GRAIN_PATCH_PX:2].astype(np.int16)
    redness = patch[..., 0] - patch[..., 2]
    return float(np.abs(np.diff(redness)).mean())


def _black_level(image: Image) -> float:
    step = max(min(image.shape[:2]) // BLACK_SAMPLES_A_SIDE, 1)
    return quantile(image[::step, ::step, 1].ravel(), BLACK_SHARE)


def _is_grey(region: Image) -> bool:
    red, green, blue = cv2.split(region)
    most_red = cv2.norm(green, red, cv2.NORM_INF)
    most_blue = cv2.norm(green, blue, cv2.NORM_INF)
    return max(most_red, most_blue) < LEAST_COLOUR


def fit(examples: Sequence[Example], method: Method) -> CopperModel:
    examples = _without_failed_checks(examples, method)
    pieces = reference.learn_pieces(_training_faces(examples, method))
    frames = []
    for example in examples:
        frames.append(average([_corrected(frame, pieces, method) for frame in example.frames]))
    contents = np.array([example.amount for example in examples])
    # Each group is a fold of its own.
    folds = grouped_folds([example.group for example in examples], len(examples), method.seed)
    mean_rgb = np.array([frame.mean_rgb for frame in frames])
    viewpoint, facing = paper.fit_viewpoint(mean_rgb, contents)
    inputs = {}
    for name, view in views(method, viewpoint, facing).items():
        inputs[name] = np.array([view(frame) for frame in frames])

    if method.recipe == "paper":
        regression, _ = lssvr(inputs["angle"], contents, folds, GAMMAS)
        # The curve has no say in the answer. It tells how a reference piece should look.
        curve = locus(inputs["tint"], contents, folds)
        members = [Member("angle", regression), Member("tint", curve, share=0.0)]
        summary = "LSSVR on the transformed colour vector angle"
    else:
        members = _fit_auto(frames, inputs, contents, folds, method)
        summary = "LSSVR and calibration curves on the sound metal's colour"
        if method.setup.card:
            summary += ", over the grey card"

    conditions = None
    if colour.uses_card(method):
        conditions = Conditions.of([frame for example in examples for frame in example.frames])
    lights = inputs["colour"].mean(axis=1)
    return CopperModel(
        method=method,
        summary=summary,
        members=members,
        tints=inputs["tint"],
        brightness=(float(lights.min()), float(lights.max())),
        viewpoint=viewpoint,
        facing=facing,
        conditions=conditions,
        pieces=pieces,
        widens_for_odd_faces=method.recipe != "paper",
    )


def _balanced(frame: CopperFeatures, method: Method) -> CopperFeatures:
    return colour.balanced(frame) if colour.uses_card(method) else frame


def _reading(frame: CopperFeatures, method: Method) -> Floats:
    return colour.reading_of(_balanced(frame, method), method)


def _without_failed_checks(examples: Sequence[Example], method: Method) -> Sequence[Example]:
    """Leave out the frames that the model will refuse, unless too little would be left."""
    has_failed = iter(reference.follow_failed_checks(_training_faces(examples, method)))
    kept = []
    for example in examples:
        frames = [frame for frame in example.frames if not next(has_failed)]
        if frames:
            kept.append(replace(example, frames=frames))
    if len({example.group for example in kept}) < LEAST_GROUPS:
        return examples
    return kept


def _training_faces(examples: Sequence[Example], method: Method) -> list[TrainingFace]:
    faces = []
    for example in examples:
        for frame in example.frames:
            face = TrainingFace(example.amount, _reading(frame, method))
            if frame.reference:
                piece_reading = _reading(frame.reference.face, method)
                face = face._replace(
                    piece_pct=frame.reference.content_pct, piece_reading=piece_reading
                )
            faces.append(face)
    return faces


def _corrected(
    frame: CopperFeatures, pieces: Sequence[KnownPiece], method: Method
) -> CopperFeatures:
    """Give a training face as the cabinet shows it in its usual state."""
    face = structs.replace(_balanced(frame, method), reference=None)
    if frame.reference is None:
        return face
    (piece,) = (piece for piece in pieces if piece.content_pct == frame.reference.content_pct)
    return colour.without_shift(face, _reading(frame.reference.face, method) - piece.reading)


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
    names = ["tint", "colour"] if colour.reads_light(method) else ["tint"]
    kernels = [Candidate(view, partial(lssvr, gammas=GAMMAS)) for view in names]
    fitted = ensemble.fit_each(kernels, views(method), frames, contents, folds)
    blended, _ = ensemble.blend(fitted, contents)

    members = [structs.replace(member, share=0.5 * member.share) for member in blended]
    for view in names:
        curve = locus(inputs[view], contents, folds)
        members.append(Member(view, curve, share=0.5 / len(names)))
    return members


def image_traits(frame: CopperFeatures) -> dict[str, float]:
    """Name the traits by which a change of the camera or the lamp shows."""
    lamp_rgb = frame.card_rgb
    if lamp_rgb is None:
        lamp_rgb = np.ones(3)
    red, _green, blue = log_trait(lamp_rgb)
    return {
        gettext_noop("brightness"): log_trait(frame.sound_rgb).mean(),
        gettext_noop("the lamp's colour"): red - blue,
    }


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
    overlay=overlay,
    paper_report=paper_report,
    reference=ReferenceMethod(attach=reference.attach, judge=CopperModel.judge),
)
