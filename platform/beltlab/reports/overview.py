"""Where each stream stands today, and which needs attention first."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cached_property

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.models import Organisation
from beltlab.badges import Badge, Style
from beltlab.estimates import live, totals
from beltlab.estimates.camera_states import CameraState, camera_in_words
from beltlab.estimates.models import Estimate, Span
from beltlab.estimates.summaries import NO_FRAMES, Total
from beltlab.frames.models import Frame
from beltlab.products.running_batch import JUDGED_OVER
from beltlab.products.verdict_values import LimitState
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.quality.agreement import sentence_of
from beltlab.quality.camera_watch import last_frame_at
from beltlab.quality.findings import TRUST_IN_TROUBLE
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust import trust_now
from beltlab.quality.trust_wording import trust_in_words
from beltlab.reports import links
from beltlab.reports.documents import (
    EMPTY,
    Cell,
    Column,
    Document,
    Section,
    Table,
    amount,
    in_tonnes,
    label,
    moment,
    size,
    words,
)
from beltlab.reports.wording import local, total_in_words
from beltlab.streams.models import Stream
from beltlab.streams.periods import day_of
from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES


class Urgency(IntEnum):
    """What needs attention, the most urgent first."""

    OUT_OF_LIMITS = 0
    CAMERA = 1
    TRUST = 2
    UNDECIDED = 3
    NONE = 4


@dataclass(frozen=True)
class OverviewRow:
    stream: Stream
    quantity: str
    status: StreamStatus
    last_at: datetime | None
    latest: Estimate | None
    today: Total | None
    yesterday: Total | None

    @cached_property
    def verdict(self) -> Badge | None:
        """The verdict on the running batch's latest frames, in words."""
        verdict = self.status.verdict
        if verdict is None:
            return None
        if self._why_outdated:
            return Badge(Style.OPEN, _("No recent verdict"), self._why_outdated)
        badge = verdict_in_words(verdict)
        if not _is_old(verdict.at):
            return badge
        as_of = _("As of {time}.").format(time=self._judged_at)
        return badge._replace(note=f"{badge.note} {as_of}".strip())

    @cached_property
    def _why_outdated(self) -> str:
        """Why "in limits" no longer holds, if so: a belt that nobody sees is not in limits."""
        verdict = self.status.verdict
        if verdict is None or verdict.outcome != LimitState.IN:
            return ""
        is_silent = verdict.at and live.is_silent(verdict.at, self.status.usual_wait)
        if is_silent and _is_old(verdict.at):
            return _("Last in limits on {time}.").format(time=self._judged_at)
        if self.status.health == CameraState.FROZEN:
            return _("The camera repeats one image.")
        return ""

    @property
    def _judged_at(self) -> str:
        verdict = self.status.verdict
        assert verdict and verdict.at
        return local(verdict.at, self.stream.plant)

    @property
    def is_close(self) -> bool:
        """Whether the verdict is too close to call, so that it asks for a sample."""
        verdict = self.status.verdict
        return verdict is not None and verdict.outcome == LimitState.CLOSE

    @cached_property
    def camera_state(self) -> CameraState:
        """No worker hears a camera fall silent, so that is worked out here."""
        state = CameraState(self.status.health)
        if self.last_at and live.is_silent(self.last_at, self.status.usual_wait):
            return CameraState.SILENT
        if self.last_at and state == CameraState.NONE:
            return CameraState.IDLE
        return state

    @cached_property
    def camera(self) -> Badge:
        return camera_in_words(self.camera_state)

    @cached_property
    def trust(self) -> Badge:
        return trust_in_words(self.status)

    @property
    def agreement(self) -> str:
        return sentence_of(self.status.agreement) if self.status.agreement else ""

    @property
    def link(self) -> str:
        return f"/against-lab/?quantity={self.quantity}&stream={self.stream.pk}"

    @property
    def days(self) -> list[Cell]:
        return [self._day_cell(self.today), self._day_cell(self.yesterday)]

    def _day_cell(self, day: Total | None) -> Cell:
        if day is None:
            return EMPTY
        assert day.ends_at
        link = links.evidence(self.stream.pk, self.quantity, day.starts_at, day.ends_at)
        return words(total_in_words(self.quantity, day), link)

    @cached_property
    def urgency(self) -> Urgency:
        verdict = self.status.verdict
        if verdict and verdict.outcome == LimitState.OUT:
            return Urgency.OUT_OF_LIMITS
        if self.camera_state.is_trouble:
            return Urgency.CAMERA
        if trust_now(self.status) in TRUST_IN_TROUBLE:
            return Urgency.TRUST
        if self.is_close or self._why_outdated:
            return Urgency.UNDECIDED
        return Urgency.NONE

    @property
    def needs_attention(self) -> bool:
        return self.urgency != Urgency.NONE


def _is_old(judged_at: datetime | None) -> bool:
    return judged_at is not None and timezone.now() - judged_at > JUDGED_OVER


def overview_rows(streams: QuerySet[Stream]) -> list[OverviewRow]:
    """The most urgent first. In four queries, however many streams there are."""
    now = timezone.now()
    newest = Estimate.objects.filter(stream=OuterRef("pk"), of_record=True).order_by("-captured_at")
    found = streams.select_related("plant").annotate(
        last_at=last_frame_at(Frame.objects.all(), "pk"),
        **{q: Subquery(newest.filter(quantity=q).values("pk")[:1]) for q in QUANTITIES},
    )
    by_id = {stream.pk: stream for stream in found}
    latest = Estimate.objects.in_bulk([getattr(s, q) or 0 for s in found for q in s.quantities])
    for estimate in latest.values():
        estimate.stream = by_id[estimate.stream_id]
    known = StreamStatus.objects.filter(stream__in=by_id).select_related("batch__product__product")
    statuses = {(status.stream_id, status.quantity): status for status in known}
    rolled = totals.during(Span.DAY, (now - timedelta(days=1, hours=1), now))
    rolled = rolled.filter(stream__in=by_id, quantity__in=list(QUANTITIES))
    days = {
        (pk, quantity, start): totals.shown(summary, by_id[pk], start, end)
        for pk, quantity, start, end, summary in rolled.values_list(
            "stream", "quantity", "starts_at", "ends_at", "summary"
        )
    }
    rows = []
    for stream in found:
        today = day_of(now, stream.plant.zone)[0]
        yesterday = day_of(today - timedelta(hours=1), stream.plant.zone)[0]
        rows += [
            OverviewRow(
                stream,
                quantity,
                statuses.get((stream.pk, quantity))
                or StreamStatus(stream=stream, quantity=quantity),
                stream.last_at,
                latest.get(getattr(stream, quantity)),
                *(days.get((stream.pk, quantity, day)) for day in (today, yesterday)),
            )
            for quantity in stream.quantities
        ]
    return sorted(rows, key=lambda row: (row.urgency, row.stream.plant.name, row.stream.name))


def as_document(organisation: Organisation, rows: list[OverviewRow]) -> Document:
    def figures(overview_row: OverviewRow, day: Total | None) -> list[Cell]:
        summary = day or NO_FRAMES
        mean = amount(summary.amount.value) if summary.amount else EMPTY
        return [
            in_tonnes(summary.flow.tonnes) if summary.flow else EMPTY,
            mean if QUANTITIES[overview_row.quantity].is_mass else EMPTY,
            size(summary.curve, 50),
            mean if QUANTITIES[overview_row.quantity].is_content else EMPTY,
        ]

    def row(g: OverviewRow) -> list[Cell]:
        said = [
            g.stream.plant,
            g.stream,
            label_of(g.quantity),
            g.status.batch,
            g.verdict and ". ".join(filter(None, [g.verdict.words, g.verdict.note])),
        ]
        said += [g.camera.words, g.trust.words, g.agreement]
        return [
            *map(words, said),
            moment(g.last_at, g.stream.plant.zone),
            *figures(g, g.today),
            *figures(g, g.yesterday),
        ]

    names = [_("Plant"), _("Stream"), _("Quantity"), _("Batch"), _("Limits"), _("Camera")]
    names += [_("Trust"), _("Against the lab"), _("Latest frame")]
    measured = [
        Column(f"{day}, {what}")
        for day in (_("Today"), _("Yesterday"))
        for what in (_("tonnes"), _("g a frame"), _("D50 in mm"), _("copper in %"))
    ]
    table = Table("streams", "", [*map(label, names), *measured], rows, row)
    when = f"{organisation}, {timezone.now():%-d %b %Y, %H:%M} UTC"
    return Document(
        _("Plants"), when, organisation.simulated, [Section(_("Streams"), tables=[table])]
    )
