"""Trying a model that learnt elsewhere on a stream's frames and samples.

It may have learnt from these very samples, so it can fail here, and never prove itself.
"""

import json
from collections import Counter

from django.utils.translation import gettext as _
from msgspec import structs

from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.registry.versions import outliner_under
from beltlab.reports.figures import figure
from beltlab.streams.models import Stream
from beltlab.training.datasets import training_pairs
from beltlab.training.examples import examples_of, features_of, unmeasured
from estimators.errors import BadInput, Refusal
from estimators.learning import bar
from estimators.learning.models import AmountModel, Example, Model
from estimators.learning.samples import estimate_or_none
from estimators.psd.features import SurfaceFeatures
from estimators.psd.model import CurveModel
from estimators.quantities import QUANTITIES
from estimators.reports.error_figures import rmse
from estimators.validation.intervals import MIN_SAMPLES
from estimators.validation.paired_errors import MOST_COMPARED

TRIED_FRAMES = 20
"""A model is tried on this many of the stream's latest frames."""


def objection_to(model: Model, stream: Stream, quantity: str, material_id: int | None) -> str:
    """Say why the model falls short of the bar for the stream's own, or else give ""."""
    objection = objection_on_frames(model, stream, quantity, material_id)
    if objection:
        return objection
    if not _has_intervals(model):
        message = _("This model gives no intervals. Train it on {least} samples or more.")
        return message.format(least=MIN_SAMPLES)
    return _objection_on_samples(model, stream, quantity, material_id)


def objection_on_frames(
    model: Model, stream: Stream, quantity: str, material_id: int | None
) -> str:
    """Say so if the model refuses most of the latest sound frames, or else give ""."""
    rows = _latest_features(model, stream, quantity, material_id)
    refusals = [refusal for row in rows if (refusal := _refusal_of(model, row))]
    if len(refusals) <= bar.MOST_REFUSED * len(rows):
        return ""
    commonest, _count = Counter(refusals).most_common(1)[0]
    return _(
        "This model refuses {refused} of the stream's latest {frames} frames: {reason}. "
        "Train on this camera's images and this material."
    ).format(refused=len(refusals), frames=len(rows), reason=commonest)


def _latest_features(
    model: Model, stream: Stream, quantity: str, material_id: int | None
) -> list[FrameFeatures]:
    """Find the features of the material's latest frames, but for those that no model could read."""
    wanted_id = material_id or stream.material_id
    latest = stream.frames.order_by("-captured_at")[:TRIED_FRAMES]
    frames = [each for each in latest if stream.material_id_at(each.captured_at) == wanted_id]
    stored = StoredFeatures(frames)
    outliner = None
    if isinstance(model, CurveModel):
        # Outlining again would be slow, and any network's features show what it would refuse.
        outliners = stored.outliners(frames)
        outliner = outliners[0] if outliners else outliner_under(model, stream.current_setup.view)
    needs = Needs.of_model(model, quantity, outliner)
    measure(frames, lambda frame: needs, stored)

    rows = []
    for frame in frames:
        row = stored.find(frame, quantity, outliner)
        if row and not row.refusal:
            rows.append(row)
    return rows


def _refusal_of(model: Model, row: FrameFeatures) -> str:
    """Give the model's reason to refuse the frame, or "". Raises `BadInput` for a damaged model."""
    try:
        features = row.load()
        if isinstance(features, SurfaceFeatures) and isinstance(model, CurveModel):
            features = structs.replace(features, network=model.network or features.network)
        answer = model.estimate([features]).as_answer()
        json.dumps(answer.as_json(), allow_nan=False)
    except Refusal as refusal:
        return str(refusal)
    except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError):
        # Arrays that do not fit each other show only in use.
        raise BadInput(_("This model is damaged: it fails on the stream's frames.")) from None
    return ""


def _has_intervals(model: Model) -> bool:
    if isinstance(model, CurveModel):
        return model.calibration is not None and model.calibration.half_widths is not None
    assert isinstance(model, AmountModel)
    return model.spread is not None


def _objection_on_samples(
    model: Model, stream: Stream, quantity: str, material_id: int | None
) -> str:
    examples = _latest_examples(model, stream, quantity, material_id)
    if len(examples) < MIN_SAMPLES:
        return ""
    estimator = QUANTITIES[quantity].estimator
    answers = [estimate_or_none(model, example) for example in examples]
    baseline = bar.baseline_of(estimator, model, examples)
    baselines = [baseline(example) for example in examples]
    errors = bar.errors_of(answers, baselines, examples)
    baseline_errors = bar.errors_of(baselines, baselines, examples)
    if not len(errors) or bar.is_good_enough(estimator, errors, baseline_errors):
        return ""
    unit = _(QUANTITIES[quantity].difference_unit)
    return _(
        "On the stream's latest {samples} samples this model has an RMSE of {rmse}, against "
        "{baseline_rmse} for {baseline}. Train on this camera's images and this material."
    ).format(
        samples=len(examples),
        rmse=figure(rmse(errors), None, unit),
        baseline_rmse=figure(rmse(baseline_errors), None, unit),
        baseline=_(bar.baseline_name(estimator)),
    )


def _latest_examples(
    model: Model, stream: Stream, quantity: str, material_id: int | None
) -> list[Example]:
    """List the samples of certain time, under today's set-up, whose features are at hand."""
    view = stream.current_setup.view
    pairs = [
        pair
        for pair in training_pairs(stream, quantity, material_id)
        if not pair.sample.is_uncertain and stream.setup_at(pair.captured_at).view == view
    ]
    pairs = pairs[-MOST_COMPARED:]
    outliner = outliner_under(model, view) if isinstance(model, CurveModel) else None
    needs = Needs([quantity], outliner, model.method.setup.pretrained)
    stored = features_of(pairs)
    measured = [pair for pair in pairs if not unmeasured([pair], needs, stored)]
    return [sample.example for sample in examples_of(measured, model.method, outliner)]
