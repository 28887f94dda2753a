"""Corrections, retractions and fixed matches. Each adds to the record, with who, when and why."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import TypeVar

from django.db import transaction
from msgspec.structs import replace

from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.lab.making_way import touch_codes
from beltlab.lab.matching import match_frames
from beltlab.lab.models import IS_LATEST, LabImport, LabResult, Sample, SampleFrame
from beltlab.lab.posting import post
from beltlab.lab.result_values import ESTIMATED_ELEMENTS, ResultValues
from beltlab.lab.sample_details import purpose_in_words
from beltlab.lab.statements import Statement, submit
from beltlab.lab.undoing import Undo, take_back
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.results import Reading
from beltlab.streams.models import Stream
from beltlab.streams.thinned import check_has_all_frames, has_lost_frames
from estimators.errors import BadInput

MAX_REASON_LENGTH = 1000

Content = TypeVar("Content")


# Results


def correct(result: LabResult, reading: Reading, by: str, reason: str) -> LabResult:
    """Replace the result, also a retracted one. Its other elements stay as they were."""
    named = {*reading.elements_pct, *reading.below_pct}
    corrected = named.intersection(ESTIMATED_ELEMENTS)
    values = replace(
        ResultValues.of_reading(reading),
        elements_pct=_without(result.elements_pct, corrected) | reading.elements_pct,
        below_pct=_without(result.below_pct, corrected) | reading.below_pct,
    )
    return _revise(result, values, by, reason)


def retract(result: LabResult, by: str, reason: str) -> LabResult:
    if result.status == LabResult.Status.RETRACTED:
        raise BadInput("This result is retracted already.")
    return _revise(result, _as_retracted(result), by, reason)


@only_young_collections()
def undo_import(source: LabImport, by: str, reason: str) -> None:
    """Leave results and samples as the other files and people have made them."""
    _require_reason(reason)
    post(source.plant, partial(take_back, Undo(source, by, reason)))
    source.refresh_from_db()


@transaction.atomic
def _revise(result: LabResult, values: ResultValues, by: str, reason: str) -> LabResult:
    _require_reason(reason)
    result.sample.plant.lock()
    latest = _after_own_revisions(result, by)
    if latest != result:
        if latest.reason == reason and ResultValues.of_result(latest) == values:
            return latest  # A double click.
        if LabResult.Status.RETRACTED in (latest.status, values.status):
            raise _changed_meanwhile(latest)
    touch_codes(latest.sample.plant_id, [latest.sample.code])
    revision = LabResult.objects.create(
        sample=latest.sample,
        lab=latest.lab,
        replaces=latest,
        entered_by=by,
        reason=reason,
        **values.as_fields(),
    )
    announce(SamplesChanged([result.sample_id]))
    return revision


def _after_own_revisions(result: LabResult, by: str) -> LabResult:
    """Find the latest revision, for one who has gone back to a form that they had saved."""
    while later := LabResult.objects.filter(replaces=result).first():
        if later.entered_by != by or not later.is_by_hand:
            raise _changed_meanwhile(later)
        result = later
    return result


def _changed_meanwhile(later: LabResult) -> BadInput:
    return BadInput(f"{later.entered_by} has changed this result meanwhile. Look at it again.")


def _as_retracted(result: LabResult) -> ResultValues:
    return replace(ResultValues.of_result(result), status=LabResult.Status.RETRACTED)


def _without(by_element: dict[str, Content], elements: set[str]) -> dict[str, Content]:
    return {element: pct for element, pct in by_element.items() if element not in elements}


# Samples


@transaction.atomic
def set_purpose(sample: Sample, purpose: str, by: str, reason: str) -> None:
    if sample.is_by_scale or purpose == Sample.Purpose.BELT_SCALE:
        raise BadInput("A sample of the belt scale stays one. Retract its result to leave it out.")
    sample.plant.lock()
    if_different = Sample.objects.filter(pk=sample.pk).exclude(purpose=purpose)
    if if_different.update(purpose=purpose):
        submit(sample.plant, {sample.pk: [Statement(purpose=purpose)]})
        _record_change(sample, purpose_in_words(purpose), by, reason)


def streams_for(sample: Sample) -> list[Stream]:
    """List the streams that measure what the lab has tested; before any test, all."""
    current = sample.results.filter(IS_LATEST).exclude(status=LabResult.Status.RETRACTED)
    kinds = set(current.values_list("kind", flat=True))
    streams = list(sample.plant.streams.all())
    if not kinds:
        return streams
    return [stream for stream in streams if any(stream.is_tested_by(kind) for kind in kinds)]


@transaction.atomic
def match_to_frames(sample: Sample, frames: Collection[Frame], by: str, reason: str) -> None:
    """Give the sample exactly these frames, or none. Any other sample that has them loses them."""
    match_frames(sample.plant)  # Takes the plant's lock, and links the frames that are queued.
    if any(frame.stream.plant_id != sample.plant_id for frame in frames):
        raise BadInput("A sample's frames must be from its own plant.")
    if any(frame.set_aside_at for frame in frames):
        raise BadInput("One of these frames is set aside. Bring it back first.")
    _check_streams(sample, [frame.stream for frame in frames])
    sample.refresh_from_db()  # It is saved whole, and a file may have changed it meanwhile.
    frame_ids = [frame.pk for frame in frames]
    owners = Sample.objects.filter(links__frame__in=frame_ids)
    losers = list(owners.exclude(pk=sample.pk).distinct())

    _unlink_frames(sample)
    SampleFrame.objects.filter(frame__in=frame_ids).delete()
    SampleFrame.objects.bulk_create(SampleFrame(sample=sample, frame=frame) for frame in frames)
    Frame.objects.filter(pk__in=frame_ids).update(sample_code=sample.code, pinned=True)
    sample.stream = None
    sample.ends_at = None
    sample.by_hand = True

    for relinked in (sample, *losers):
        if relinked.ends_at is None:
            relinked.starts_at = relinked.first_linked_at()
        if relinked.starts_at and not relinked.sampled_on:
            relinked.sampled_on = relinked.starts_at.astimezone(sample.plant.zone).date()
        relinked.save()

    noun = "frame" if len(frames) == 1 else "frames"
    _record_change(sample, f"It was matched to {len(frames)} chosen {noun}.", by, reason)
    for loser in losers:
        _record_change(loser, f"Frames of it went to the sample '{sample}'.", by, reason)


@transaction.atomic
def match_to_window(
    sample: Sample, stream: Stream, span: tuple[datetime, datetime], by: str, reason: str
) -> None:
    """Give the sample that window. It is in the camera's time, so no travel time is taken off."""
    match_frames(sample.plant)  # Takes the plant's lock, and links the frames that are queued.
    starts_at, ends_at = span
    if stream.plant_id != sample.plant_id or ends_at <= starts_at:
        raise BadInput("The window must be in the sample's own plant, and end after it starts.")
    _check_streams(sample, [stream])
    if has_lost_frames(stream.pk, span):
        check_has_all_frames(stream, starts_at)
    sample.refresh_from_db()  # It is saved whole, and a file may have changed it meanwhile.
    local_start = starts_at.astimezone(sample.plant.zone)
    local_end = ends_at.astimezone(sample.plant.zone)

    _unlink_frames(sample)
    sample.stream = stream
    sample.starts_at = starts_at
    sample.ends_at = ends_at
    sample.by_hand = True
    sample.sampled_on = sample.sampled_on or local_start.date()
    sample.save()

    what = f"It was matched to {stream}, {local_start:%Y-%m-%d %H:%M:%S} to {local_end:%H:%M:%S}."
    _record_change(sample, what, by, reason)


def _check_streams(sample: Sample, streams: list[Stream]) -> None:
    """Refuse a match that could never be compared. Beside a fitting stream, others may stay."""
    if streams and set(streams).isdisjoint(streams_for(sample)):
        raise BadInput(f"{streams[0].name} does not measure what the lab found for '{sample}'.")


def _unlink_frames(sample: Sample) -> None:
    # The frames lose the code too, or they would claim the sample again.
    Frame.objects.filter(link__sample=sample).update(sample_code="")
    sample.links.all().delete()


def _record_change(sample: Sample, what: str, by: str, reason: str) -> None:
    _require_reason(reason)
    touch_codes(sample.plant_id, [sample.code])
    sample.changes.create(what=what, changed_by=by, reason=reason)
    announce(SamplesChanged([sample.pk]))


def _require_reason(reason: str) -> None:
    if not reason.strip():
        raise BadInput("Give the reason.")
