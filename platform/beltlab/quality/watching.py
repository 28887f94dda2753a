"""What is watched between lab results: the camera, its images, the limits and the disk."""

from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from msgspec.structs import replace

from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import end_episode, start_episode
from beltlab.alerts.models import Alert
from beltlab.estimates import live, totals
from beltlab.estimates.camera_states import CameraState
from beltlab.estimates.retention import projection
from beltlab.estimates.summaries import NO_FRAMES
from beltlab.estimates.summarising import summarise
from beltlab.frames.models import Frame
from beltlab.quality.drifting import odd_trait
from beltlab.quality.findings import LimitState
from beltlab.quality.models import Standing
from beltlab.quality.trust import mark, standing_of
from beltlab.quality.verdicts import lump_in, note_without_lump, verdict_on
from beltlab.registry.deployments import History
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import minute_of, shift_of

JUDGED_OVER = timedelta(minutes=15)
NEWS_FOR = timedelta(days=1)
"""A camera whose last frame is older than this was not running when anyone was watching."""
WARNING_DAYS, LEAST_FREE = 7, 0.05


def watch(stream: Stream) -> None:
    """The caller holds the stream's lock."""
    health = live.health(stream)
    running = stream.batches.filter(ends_at=None).select_related("product__product").first()
    for quantity in stream.quantities:
        standing = standing_of(stream, quantity)
        standing.health, standing.usual_wait = health.state, health.usual_wait
        version = History(stream, quantity).trained_at(timezone.now())
        standing.odd_trait = odd_trait(version, standing.odd_trait) if version else ""
        title = ""
        if standing.odd_trait:
            title = f"its images have changed in {standing.odd_trait}"
        advice = "Check the lamp, the lens and the material, and take a sample."
        mark(standing, Alert.Kind.IMAGES, title, advice, f"/streams/{stream.pk}/")
        _judge(standing, running)
        standing.save()
    if health.state != CameraState.SILENT:
        end_episode(Alert.Kind.SILENT, str(stream.pk))


def _judge(standing: Standing, batch: Batch | None) -> None:
    """An episode out of limits lasts until the material is surely in again, or the batch ends."""
    stream, quantity = standing.stream, standing.quantity
    if batch is None or batch.product is None or batch.product.product.quantity != quantity:
        standing.batch = standing.verdict = None
        mark(standing, Alert.Kind.LIMITS, "", "", "")
        return
    frames = totals.of_record(stream, quantity).filter(
        captured_at__gte=batch.starts_at, refused=False
    )
    newest = frames.order_by("-captured_at").values_list("captured_at", flat=True).first()
    summary = NO_FRAMES
    if newest:
        end = minute_of(newest)[1]
        tally = totals.tally_of(stream, quantity, (max(batch.starts_at, end - JUDGED_OVER), end))
        summary = summarise(tally, {}, batch.product.sieves_mm)
    # A lump stays in the batch, however good its latest frames are.
    whole = batch.rollups.filter(quantity=quantity).values_list("summary", flat=True).first()
    lump = lump_in(batch.product, whole or summary)
    verdict = replace(verdict_on(batch, summary), at=newest, lump=lump)
    is_new = standing.batch_id != batch.pk
    standing.batch = batch
    standing.verdict = verdict
    # A lump has had its own alert.
    if is_new or verdict.outcome_without_lump == LimitState.IN:
        mark(standing, Alert.Kind.LIMITS, "", "", "")
    if verdict.outcome_without_lump == LimitState.OUT:
        detail = f"Batch {batch}, {batch.product}. {note_without_lump(verdict)}".strip()
        mark(standing, Alert.Kind.LIMITS, "out of limits", detail, f"/batches/{batch.pk}/")


def last_frame_at(frames: QuerySet[Frame], stream: str) -> Subquery:
    return Subquery(
        frames.filter(stream=OuterRef(stream)).order_by("-captured_at").values("captured_at")[:1]
    )


def listen_for_silence() -> None:
    """Outside a plant's shifts, if it has any, a belt is expected to stand."""
    now = timezone.now()
    streaming = Standing.across_tenants.exclude(usual_wait=None).select_related("stream__plant")
    for standing in streaming.annotate(last_at=last_frame_at(Frame.across_tenants.all(), "stream")):
        last_at: datetime | None = standing.last_at
        if last_at and now - last_at < NEWS_FOR and live.is_silent(last_at, standing.usual_wait):
            with tenant(standing.organisation_id):
                _report_silence(standing.stream, last_at)


def _report_silence(stream: Stream, last_at: datetime) -> None:
    plant, shifts = stream.plant, list(stream.plant.shifts.all())
    if shifts and not shift_of(timezone.now() - live.SILENT_AFTER, plant.zone, shifts):
        return
    if stream.frames.filter(captured_at=last_at, archive=None).exists():
        detail = f"Its last frame is from {last_at.astimezone(plant.zone):%-d %b %Y, %H:%M %Z}."
        title, path = f"{plant}, {stream}: the camera is silent", f"/streams/{stream.pk}/live/"
        start_episode(Alert.Kind.SILENT, str(stream.pk), plant.pk, title, detail, path)


def watch_storage() -> None:
    """Each organisation hears of it, and learns nothing of what the others store."""
    if (disk := getattr(default_storage, "disk", None)) is None:
        return
    (free, size), days = disk(), {}
    streams = list(Stream.across_tenants.all())
    for stream in streams:
        with tenant(stream.organisation_id):
            days[stream.pk] = projection(stream).days_until_full
    filled_a_day = sum(1 / max(left, 1e-9) for left in days.values() if left is not None)
    is_filling = free < LEAST_FREE * size or filled_a_day * WARNING_DAYS > 1
    is_well = free > 2 * LEAST_FREE * size and filled_a_day * 2 * WARNING_DAYS < 1
    for organisation_id, stream in {s.organisation_id: s for s in streams}.items():
        with tenant(organisation_id), transaction.atomic():
            if is_filling:
                detail = "Set a rule for keeping images, or ask the operator for more space."
                path = f"/streams/{stream.pk}/setup/#keeping"
                start_episode(
                    Alert.Kind.STORAGE, "disk", None, "The server's disk is filling", detail, path
                )
            elif is_well:
                end_episode(Alert.Kind.STORAGE, "disk")
