"""The hand-held photos that share a sample's code, as one curve, with or without a lab result."""

from typing import NamedTuple

from django.utils.translation import gettext_noop

from beltlab.estimates.answering import Answering
from beltlab.estimates.models import of_record
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model
from estimators.errors import Refusal
from estimators.learning.samples import estimate_sample
from estimators.psd.model import CurveModel
from estimators.psd.quantity import PSD
from estimators.values.answers import Answer, Refused


class PhotoSample(NamedTuple):
    counted: list[Frame]
    left_out: list[Frame]
    """They have no scale yet, are refused, or are still being estimated."""
    answer: Answer
    version: ModelVersion | None


def photo_sample_of(frame: Frame) -> PhotoSample | None:
    """Add up the photos of the frame's sample by mass. None unless it is one of several."""
    stream = frame.stream
    if not (stream.is_hand_held or frame.own_setup_id):
        return None
    sample = Sample.objects.filter(links__frame=frame)
    frames = list(stream.frames.filter(link__sample__in=sample).order_by("captured_at", "pk"))
    if len(frames) < 2:
        return None

    stored = StoredFeatures(frames)
    reader = Answering(stream).reader(PSD.name, frames, stored)
    estimates = of_record(stream, PSD.name).filter(frame__in=frames)
    refused_ids = {each.frame_id for each in estimates if isinstance(each.answer, Refused)}
    rows = {}
    for each in frames:
        row = stored.find(each, PSD.name, reader.outliner)
        if row and not row.refusal and each.pk not in refused_ids:
            rows[each] = row
    left_out = [each for each in frames if each not in rows]
    answer: Answer = Refused(reason=gettext_noop("none of its photos has a curve yet"))
    if rows and reader.version:
        try:
            model = load_model(reader.version)
            assert isinstance(model, CurveModel)
            if frame.setup.sieves_mm:
                model = model.on_sieves(frame.setup.sieves_mm)
            answer = estimate_sample(model, [row.load for row in rows.values()]).as_answer()
        except Refusal as reason:
            answer = Refused(reason=str(reason))
    return PhotoSample(list(rows), left_out, answer, reader.version)
