"""Giving a sample its day, time, belt and purpose, and putting each change into words."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from beltlab.lab.models import ROWS_A_QUERY, Sample
from beltlab.lab.statements import SampleDetails, SamplingTime
from beltlab.lab.windows import place_window
from beltlab.streams.models import Stream

DETAIL_FIELDS = [
    "sampled_on",
    "purpose",
    "sampled_at",
    "sampled_until",
    "time_within_s",
    "stream",
    "starts_at",
    "ends_at",
    "created_at",
]
"""Those that planning and undoing may change in memory."""


def details_of(sample: Sample) -> SampleDetails:
    time = None
    if sample.sampled_at:
        time = SamplingTime(sample.sampled_at, sample.sampled_until, sample.time_within_s)
    belt_id = None if sample.by_hand else sample.stream_id
    return SampleDetails(day=sample.sampled_on, time=time, belt_id=belt_id, purpose=sample.purpose)


def set_details(sample: Sample, details: SampleDetails, streams: Mapping[int, Stream]) -> None:
    """Give the sample, in memory, those details and the window that follows from them."""
    before = details_of(sample)
    time = details.time
    sample.purpose = details.purpose
    if not (sample.has_own_frames and sample.sampled_on):
        sample.sampled_on = details.day
    if time == before.time and details.belt_id == before.belt_id:
        return

    sample.sampled_at = time.at if time else None
    sample.sampled_until = time.until if time else None
    sample.time_within_s = time.within_s if time else 0
    # A person or a code says more than a clock does. Only a weighing outranks a code.
    if sample.by_hand or (sample.has_own_frames and not sample.sampled_until):
        return
    if time and details.belt_id:
        place_window(sample, streams[details.belt_id])
    elif sample.ends_at:
        sample.stream = None
        sample.ends_at = None
        sample.starts_at = None


def save_details(samples: Sequence[Sample]) -> None:
    """Save stored samples. As an insert that meets its own row, it is far quicker than updates."""
    Sample.objects.bulk_create(
        samples,
        ROWS_A_QUERY,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=DETAIL_FIELDS,
    )


def change_in_words(
    before: SampleDetails, after: SampleDetails, streams: Mapping[int, Stream], zone: ZoneInfo
) -> str:
    """Word a line for the sample's history. It is empty if nothing has changed."""
    sentences = []
    if after.time != before.time:
        times = (_time_in_words(before.time, zone), _time_in_words(after.time, zone))
        sentences.append(_became("time", *times))
    elif after.day != before.day:
        sentences.append(_became("day", str(before.day or ""), str(after.day or "")))
    if after.belt_id != before.belt_id:
        belts = (_belt_in_words(before.belt_id, streams), _belt_in_words(after.belt_id, streams))
        sentences.append(_became("belt", *belts))
    if after.purpose != before.purpose:
        sentences.append(purpose_in_words(after.purpose))
    return " ".join(sentences)


def purpose_in_words(purpose: str) -> str:
    return f"Its purpose became '{Sample.Purpose(purpose).label}'."


def _became(detail: str, before: str, after: str) -> str:
    if not after:
        return f"Its {detail}, {before}, was taken back."
    if not before:
        return f"Its {detail} became {after}."
    return f"Its {detail} became {after}, in place of {before}."


def _belt_in_words(belt_id: int | None, streams: Mapping[int, Stream]) -> str:
    return streams[belt_id].name if belt_id else ""


def _time_in_words(time: SamplingTime | None, zone: ZoneInfo) -> str:
    if time is None:
        return ""
    if time.until:
        return f"{_on_the_clock(time.at, zone)} to {_on_the_clock(time.until, zone)}"
    return _on_the_clock(time.at, zone)


def _on_the_clock(time: datetime, zone: ZoneInfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}"
