"""Corrections, retractions and fixed matches. Each adds to the record, with who, when and why."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.lab.matching import match_frames
from beltlab.lab.models import VALUES, LabImport, LabResult, Sample, SampleFrame
from beltlab.lab.planning import values_of
from beltlab.lab_reader.results import Reading
from beltlab.streams.models import Stream
from estimators.errors import BadInput

RETRACTED = LabResult.Status.RETRACTED


def correct(result: LabResult, reading: Reading, by: str, reason: str) -> LabResult:
    """Also brings a retracted result back. The other elements stay as they were."""
    values = values_of(reading)
    for name in ("elements_pct", "below_pct"):
        others = {element: pct for element, pct in getattr(result, name).items() if element != "Cu"}
        values[name] = others | values[name]
    return _revise(result, values, by, reason)


def retract(result: LabResult, by: str, reason: str) -> LabResult:
    if result.status == RETRACTED:
        raise BadInput("This result is retracted already.")
    return _revise(result, _copy(result) | {"status": RETRACTED}, by, reason)


@transaction.atomic
def undo_import(source: LabImport, by: str, reason: str) -> None:
    """Retracts its results, and puts back what they replaced. What was revised since stays."""
    source.plant.lock()
    _require(reason)
    if not LabImport.objects.filter(pk=source.pk, undone_at=None).update(undone_at=timezone.now()):
        return
    results = list(
        source.results.filter(replaced_by=None).select_related("replaces", "sample", "lab")
    )
    LabResult.objects.bulk_create(
        (
            _revision(
                r, _copy(r.replaces) if r.replaces else _copy(r) | {"status": RETRACTED}, by, reason
            )
            for r in results
        ),
        2000,
    )
    announce(SamplesChanged({result.sample_id for result in results if result.sample.starts_at}))


def _copy(result: LabResult) -> dict[str, Any]:
    return {
        name: getattr(result, name) for name in (*VALUES, "kind", "status", "workings", "invalid")
    }


def _revision(result: LabResult, values: dict[str, Any], by: str, reason: str) -> LabResult:
    return LabResult(
        sample=result.sample,
        lab=result.lab,
        replaces=result,
        entered_by=by,
        reason=reason,
        **values,
    )


def _require(reason: str) -> None:
    if not reason.strip():
        raise BadInput("Give the reason.")


@transaction.atomic
def _revise(result: LabResult, values: dict[str, Any], by: str, reason: str) -> LabResult:
    _require(reason)
    result.sample.plant.lock()
    if later := LabResult.objects.filter(replaces=result).first():
        if (later.entered_by, later.reason, later.status) == (by, reason, values["status"]):
            return later  # A double click.
        raise BadInput(f"{later.entered_by} has changed this result meanwhile. Look at it again.")
    (revision := _revision(result, values, by, reason)).save()
    announce(SamplesChanged([result.sample_id]))
    return revision


@transaction.atomic
def set_purpose(sample: Sample, purpose: str, by: str, reason: str) -> None:
    if Sample.objects.filter(pk=sample.pk).exclude(purpose=purpose).update(purpose=purpose):
        _note(sample, f"Its purpose became '{Sample.Purpose(purpose).label}'.", by, reason)


@transaction.atomic
def match_to_frames(sample: Sample, frames: Collection[Frame], by: str, reason: str) -> None:
    """Exactly these, which are taken away from any other sample. Without any, it is unmatched."""
    match_frames(sample.plant)
    ids = [frame.pk for frame in frames]
    if any(frame.stream.plant_id != sample.plant_id for frame in frames):
        raise BadInput("A sample's frames must be from its own plant.")
    losers = list(Sample.objects.filter(links__frame__in=ids).exclude(pk=sample.pk).distinct())
    _unlink(sample)
    SampleFrame.objects.filter(frame__in=ids).delete()
    SampleFrame.objects.bulk_create(SampleFrame(sample=sample, frame=frame) for frame in frames)
    Frame.objects.filter(pk__in=ids).update(sample_code=sample.code, pinned=True)
    sample.stream, sample.ends_at, sample.by_hand = None, None, True
    for each in (sample, *losers):
        if each.ends_at is None:
            each.starts_at = each.links.aggregate(first=Min("frame__captured_at"))["first"]
        if each.starts_at and not each.sampled_on:
            each.sampled_on = each.starts_at.astimezone(sample.plant.zone).date()
        each.save()
    _note(sample, f"It was matched to {len(ids)} chosen frame{'s' * (len(ids) != 1)}.", by, reason)
    for loser in losers:
        _note(loser, f"Frames of it went to the sample '{sample}'.", by, reason)


@transaction.atomic
def match_to_window(
    sample: Sample, stream: Stream, span: tuple[datetime, datetime], by: str, reason: str
) -> None:
    """`span` is in the camera's time, so no travel time is taken off."""
    match_frames(sample.plant)
    if stream.plant_id != sample.plant_id or span[1] <= span[0]:
        raise BadInput("The window must be in the sample's own plant, and end after it starts.")
    _unlink(sample)
    sample.stream, (sample.starts_at, sample.ends_at), sample.by_hand = stream, span, True
    start, end = (time.astimezone(sample.plant.zone) for time in span)
    sample.sampled_on = sample.sampled_on or start.date()
    sample.save()
    _note(
        sample,
        f"It was matched to {stream}, {start:%Y-%m-%d %H:%M:%S} to {end:%H:%M:%S}.",
        by,
        reason,
    )


def _unlink(sample: Sample) -> None:
    """The frames lose the code too, or they would claim the sample again."""
    Frame.objects.filter(link__sample=sample).update(sample_code="")
    sample.links.all().delete()


def _note(sample: Sample, what: str, by: str, reason: str) -> None:
    _require(reason)
    sample.changes.create(what=what, changed_by=by, reason=reason)
    announce(SamplesChanged([sample.pk]))
