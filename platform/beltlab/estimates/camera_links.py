"""A stream's `CameraLink`: what its agent last reported, and whether someone watches it live."""

import re
from collections.abc import Collection
from datetime import timedelta

import msgspec
from django.utils import timezone

from beltlab.agent_messages import AgentReport, WantedImage
from beltlab.frames.models import CameraLink, Frame
from beltlab.streams.models import Stream

WATCHING_LASTS = timedelta(seconds=40)
DRAWN_PICTURE_LASTS = timedelta(seconds=10)
MOST_WANTED_AT_A_TIME = 100
ERROR_NUMBER = re.compile(r"\[(Errno|WinError) -?\d+\] ")
"""Python puts it before the system's own words, which say all that a person needs."""


def link_of(stream: Stream) -> CameraLink:
    link, _is_new = CameraLink.objects.defer("picture").get_or_create(stream=stream)
    return link


def keep_drawing_outlines(stream_ids: Collection[int]) -> None:
    """Note that someone is watching, so that the workers draw a picture of each new frame."""
    now = timezone.now()
    links = CameraLink.objects.filter(stream__in=stream_ids)
    # Pages ask all the time, so only some of their requests write.
    watched = links.filter(watched_until__gt=now + WATCHING_LASTS / 2)
    if watched.count() == len(stream_ids):
        return
    missing = set(stream_ids) - set(links.values_list("stream", flat=True))
    new_links = [CameraLink(stream_id=stream_id) for stream_id in missing]
    CameraLink.objects.bulk_create(new_links, ignore_conflicts=True)
    links.update(watched_until=now + WATCHING_LASTS)


def is_drawn(link: CameraLink, frame: Frame) -> bool:
    """Tell whether the picture that the workers drew is recent enough to stand for the frame."""
    if link.picture_of is None:
        return False
    return frame.captured_at - link.picture_of.captured_at < DRAWN_PICTURE_LASTS


def record_agent_report(stream: Stream, report: AgentReport) -> None:
    """Keep the report for the pages, and stop wanting the images that the agent has lost."""
    stored = msgspec.to_builtins(report)
    del stored["missing"]
    stored["trouble"] = ERROR_NUMBER.sub("", report.trouble)
    link = CameraLink.objects.filter(pk=link_of(stream).pk)
    link.update(agent_seen_at=timezone.now(), agent_report=stored)
    if report.missing:
        stream.frames.filter(pk__in=report.missing, image="").update(image_gone=True)


def wanted_images(stream: Stream) -> list[WantedImage]:
    """List the newest pinned frames whose images are still in the plant."""
    frames = stream.frames.filter(pinned=True, image="", image_gone=False).order_by("-pk")
    return [
        WantedImage(frame_id=frame.pk, captured_at=frame.stated_at, sha256=frame.sha256)
        for frame in frames[:MOST_WANTED_AT_A_TIME]
    ]
