"""A stream's `CameraLink`: what its agent last reported, and whether someone watches it live."""

import re
from datetime import timedelta

import msgspec
from django.utils import timezone

from beltlab.agent_messages import AgentReport, WantedImage
from beltlab.frames.models import CameraLink
from beltlab.streams.models import Stream

WATCHING_LASTS = timedelta(seconds=40)
MOST_WANTED_AT_A_TIME = 100
ERROR_NUMBER = re.compile(r"\[(Errno|WinError) -?\d+\] ")
"""Python puts it before the system's own words, which say all that a person needs."""


def link_of(stream: Stream) -> CameraLink:
    link, _is_new = CameraLink.objects.defer("picture").get_or_create(stream=stream)
    return link


def keep_drawing_outlines(link: CameraLink) -> None:
    """Note that someone is watching, so that the workers draw a picture of each new frame."""
    now = timezone.now()
    # The live page asks all the time, so only some of its requests write.
    if link.watched_until is None or link.watched_until < now + WATCHING_LASTS / 2:
        CameraLink.objects.filter(pk=link.pk).update(watched_until=now + WATCHING_LASTS)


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
