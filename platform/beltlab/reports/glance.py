"""Where each stream stands today, and which needs attention first."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.models import Organisation
from beltlab.estimates import live, totals
from beltlab.estimates.models import Estimate, Span
from beltlab.frames.models import Frame
from beltlab.quality.models import Standing
from beltlab.quality.summaries import sentence_of
from beltlab.quality.trust import trust_in_words
from beltlab.quality.verdicts import verdict_in_words
from beltlab.quality.watching import JUDGED_OVER, last_frame_at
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
from beltlab.streams.models import QuantityName, Stream
from beltlab.streams.periods import day_of


@dataclass(frozen=True)
class Glance:
    stream: Stream
    quantity: str
    standing: Standing
    last_at: datetime | None
    latest: Estimate | None
    today: dict[str, Any]
    yesterday: dict[str, Any]

    @cached_property
    def verdict(self) -> tuple[str, str, str] | None:
        """On the running batch's latest frames. A belt that nobody sees is not "in limits"."""
        if not (verdict := self.standing.verdict):
            return None
        style, said, note = verdict_in_words(verdict)
        at = datetime.fromisoformat(verdict["at"]) if verdict.get("at") else timezone.now()
        is_old, wait = timezone.now() - at > JUDGED_OVER, self.standing.usual_wait
        when = {"time": local(at, self.stream.plant)}
        if style == "good" and is_old and live.is_silent(at, wait):
            return "open", _("No recent verdict"), _("Last in limits on {time}.").format(**when)
        if style == "good" and self.standing.health == "frozen":
            return "open", _("No recent verdict"), _("The camera repeats one image.")
        return style, said, f"{note} {_('As of {time}.').format(**when) * is_old}".strip()

    @cached_property
    def camera(self) -> tuple[str, str]:
        """No worker hears a camera fall silent, so that is worked out here."""
        state = self.standing.health
        if self.last_at and live.is_silent(self.last_at, self.standing.usual_wait):
            state = "silent"
        return live.Health("idle" if self.last_at and state == "none" else state).verdict

    @cached_property
    def trust(self) -> tuple[str, str]:
        return trust_in_words(self.standing)

    @property
    def agreement(self) -> str:
        return sentence_of(self.standing.agreement) if self.standing.agreement else ""

    @property
    def link(self) -> str:
        return f"/against-lab/?quantity={self.quantity}&stream={self.stream.pk}"

    @property
    def days(self) -> list[Cell]:
        return [
            words(
                total_in_words(self.quantity, day),
                links.evidence(self.stream.pk, self.quantity, day["starts_at"], day["ends_at"]),
            )
            if day
            else EMPTY
            for day in (self.today, self.yesterday)
        ]

    @cached_property
    def urgency(self) -> int:
        """From 0, for material out of limits, to 4 where nothing needs attention."""
        state, shown = (self.standing.verdict or {}).get("state"), self.verdict and self.verdict[0]
        is_undecided = state in ("in", "close") and shown == "open"
        styles = [shown, self.camera[0], self.trust[0]]
        return [*(style == "bad" for style in styles), is_undecided, True].index(True)

    @property
    def needs_attention(self) -> bool:
        return self.urgency < 4


def glances(streams: QuerySet[Stream]) -> list[Glance]:
    """The most urgent first. In four queries, however many streams there are."""
    now = timezone.now()
    newest = Estimate.objects.filter(stream=OuterRef("pk"), of_record=True).order_by("-captured_at")
    found = streams.select_related("plant").annotate(
        last_at=last_frame_at(Frame.objects.all(), "pk"),
        **{q: Subquery(newest.filter(quantity=q).values("pk")[:1]) for q in QuantityName.values},
    )
    by_id = {stream.pk: stream for stream in found}
    latest = Estimate.objects.in_bulk([getattr(s, q) or 0 for s in found for q in s.quantities])
    for estimate in latest.values():
        estimate.stream = by_id[estimate.stream_id]
    known = Standing.objects.filter(stream__in=by_id).select_related("batch__product__product")
    standings = {(standing.stream_id, standing.quantity): standing for standing in known}
    rolled = totals.during(Span.DAY, (now - timedelta(days=1, hours=1), now))
    rolled = rolled.filter(stream__in=by_id, quantity__in=QuantityName.values)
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
            Glance(
                stream,
                quantity,
                standings.get((stream.pk, quantity)) or Standing(stream=stream, quantity=quantity),
                stream.last_at,
                latest.get(getattr(stream, quantity)),
                *(days.get((stream.pk, quantity, day), {}) for day in (today, yesterday)),
            )
            for quantity in stream.quantities
        ]
    return sorted(rows, key=lambda row: (row.urgency, row.stream.plant.name, row.stream.name))


def as_document(organisation: Organisation, rows: list[Glance]) -> Document:
    def figures(glance: Glance, day: dict[str, Any]) -> list[Cell]:
        own = {glance.quantity: day.get("value")}
        mass = [in_tonnes(day.get("tonnes")), amount(own.get(QuantityName.MASS))]
        return [*mass, size(day, 50), amount(own.get(QuantityName.COPPER))]

    def row(g: Glance) -> list[Cell]:
        said = [
            g.stream.plant,
            g.stream,
            QuantityName(g.quantity).label,
            g.standing.batch,
            g.verdict and ". ".join(filter(None, g.verdict[1:])),
        ]
        said += [g.camera[1], g.trust[1], g.agreement]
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
