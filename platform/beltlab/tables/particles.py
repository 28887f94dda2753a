"""Single particles. They are not stored, so each frame is outlined again from its image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import Q, QuerySet
from django.http import Http404
from msgspec.structs import replace
from rest_framework import serializers

from beltlab.accounts.access import Access
from beltlab.estimates.models import Estimate
from beltlab.estimates.outlines import outlines_of
from beltlab.estimates.stored_features import IMAGE_GONE
from beltlab.frames.codes import CODE_LENGTH
from beltlab.frames.models import Frame
from beltlab.streams.thinned import check_has_all_frames
from beltlab.tables.chunks import refuse_above
from beltlab.tables.dates import Dates, DatesSerializer
from beltlab.tables.rows import Chunks, IsoTime, Row, Table, place_of, utc_time, wall_clock
from beltlab.tables.selection import PlaceSerializer, Query, selected_streams
from estimators.errors import BadInput, Refusal
from estimators.psd.quantity import PSD
from estimators.values.answers import Refused

if TYPE_CHECKING:
    from estimators.psd.polygons import Outline

MOST_FRAMES = 200
"""Each takes as long as it took to measure."""


class ParticleFilterSerializer(PlaceSerializer, DatesSerializer):
    sample = serializers.CharField(
        required=False, max_length=CODE_LENGTH, help_text="The code that came with the frames."
    )


class ParticleRow(Row, frozen=True, kw_only=True):
    frame: int
    image: str
    captured_at: IsoTime
    captured_local: IsoTime
    sample: str
    status: str
    reason: str
    particle: int | None = None
    size_mm: float | None = None
    length_mm: float | None = None
    width_mm: float | None = None
    elongation: float | None = None


class FrameParticles(NamedTuple):
    """A frame's particles, or why it has none."""

    status: str
    """`ok`, `empty`, `refused` or `missing`."""
    reason: str = ""
    particles: Sequence["Outline"] = ()


def selected_frames(access: Access, query: Query) -> QuerySet[Frame]:
    """Find the frames of the streams that outline particles, whether or not they have an image."""
    dates = Dates.in_query(query)
    is_selected = Q(pk__in=[])
    for stream in selected_streams(access, query):
        if stream.has_outlines:
            start, end = dates.period(stream.plant.zone)
            if "sample" not in query:
                check_has_all_frames(stream, start)
            is_selected |= Q(stream=stream, captured_at__gte=start, captured_at__lt=end)
    frames = Frame.objects.filter(is_selected)
    if "sample" in query:
        # The second condition says nothing new, but lets SQLite use the index of coded frames.
        frames = frames.filter(~Q(sample_code=""), sample_code=query["sample"])
    refuse_above(MOST_FRAMES, "frames to outline", [frames])
    return frames.prefetch_related("stream__plant", "stream__organisation")


def particles_of(frame: Frame) -> FrameParticles:
    """Outline the frame as it was measured. One that was refused gives no sizes here either."""
    estimate = Estimate.objects.filter(frame=frame, quantity=PSD.name, of_record=True).first()
    if estimate is None:
        return FrameParticles("missing", "the frame has not been measured yet")
    if isinstance(estimate.answer, Refused):
        return FrameParticles("refused", estimate.answer.reason)
    if not frame.image:
        return FrameParticles(
            "missing", IMAGE_GONE if frame.image_gone else "the agent has the image"
        )
    try:
        particles = outlines_of(frame).particles
    except (Http404, BadInput, Refusal) as error:
        return FrameParticles("missing", str(error))
    return FrameParticles("ok" if particles else "empty", particles=particles)


def _read(access: Access, query: Query) -> Chunks:
    frames = selected_frames(access, query)
    in_order = sorted(frames, key=lambda frame: (frame.stream_id, frame.captured_at, frame.pk))
    return (_rows_of(frame) for frame in in_order)


def _rows_of(frame: Frame) -> list[Row]:
    found = particles_of(frame)
    row = ParticleRow(
        **place_of(frame.stream),
        frame=frame.pk,
        image=frame.name,
        captured_at=utc_time(frame.captured_at),
        captured_local=wall_clock(frame.captured_at, frame.stream.plant.zone),
        sample=frame.sample_code,
        status=found.status,
        reason=found.reason,
    )
    rows: list[Row] = []
    for number, particle in enumerate(found.particles, 1):
        particle_row = replace(
            row,
            particle=number,
            size_mm=particle.size_mm,
            length_mm=particle.length_mm,
            width_mm=particle.width_mm,
            elongation=particle.elongation,
        )
        rows.append(particle_row)
    return rows or [row]


PARTICLES = Table(
    name="particles",
    description="A row for each particle. A frame that gives none has one row, which says why.",
    row=ParticleRow,
    query_serializer=ParticleFilterSerializer,
    read=_read,
)
