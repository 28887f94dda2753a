"""The one state that a stream is shown in, and the one thing to do about it.

This reaches no verdict. It picks the most pressing of what the workers have found.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from beltlab.accounts.access import Action
from beltlab.badges import Badge, Style
from beltlab.estimates.recording import NO_MODEL
from beltlab.products.verdict_values import LimitState
from beltlab.quality.findings import TRUST_IN_TROUBLE, Trust
from beltlab.quality.trust import trust_now
from beltlab.reports import links
from beltlab.reports.overview import OverviewRow
from beltlab.reports.shift_timeline import BeltState, belt_state_in
from estimators.values.answers import Refused

_WITHOUT_OWN_MODEL = (Trust.UNTRAINED, Trust.READY, Trust.PROVISIONAL)


class Urgency(IntEnum):
    """What needs attention, the most urgent first."""

    OUT_OF_LIMITS = 0
    CAMERA = 1
    TRUST = 2
    UNDECIDED = 3
    NONE = 4


class NextStep(NamedTuple):
    words: str
    link: str
    needs: Action = Action.VIEW


@dataclass(frozen=True)
class StreamState:
    badge: Badge
    urgency: Urgency = Urgency.NONE
    step: NextStep | None = None
    hidden_cabinet: str = ""
    """What is wrong with the cabinet, where a more pressing state has taken its place."""

    @property
    def needs_attention(self) -> bool:
        return self.urgency != Urgency.NONE

    @property
    def tone(self) -> str:
        """The CSS class: the badge's own, or amber for what is open and needs attention."""
        if self.needs_attention and self.badge.style == Style.OPEN:
            return "warn"
        return self.badge.style


def state_of(row: OverviewRow) -> StreamState:
    if row.stream.retired_at:
        return StreamState(Badge(Style.OPEN, _("Retired")))
    state = _most_pressing(row)
    cabinet = _broken_cabinet(row) or _cabinet_due(row)
    if cabinet and cabinet != state:
        return replace(state, hidden_cabinet=cabinet.badge.words)
    return state


def _most_pressing(row: OverviewRow) -> StreamState:
    """Give the first state that applies. Only the last two can be green."""
    return (
        _out_of_limits(row)
        or _broken_cabinet(row)
        or _camera_trouble(row)
        or _trust_trouble(row)
        or _cabinet_due(row)
        or _without_frames(row)
        or _without_model(row)
        or _not_measured(row)
        or _undecided(row)
        or _idle_belt(row)
        or _in_limits(row)
        or _without_verdict(row)
    )


def _out_of_limits(row: OverviewRow) -> StreamState | None:
    if row.ruling is None or row.ruling.outcome != LimitState.OUT:
        return None
    assert row.verdict
    assert row.status.batch_id
    step = NextStep(_("See the batch"), links.batch(row.status.batch_id))
    if row.ruling.lump:
        step = NextStep(_("See the lump"), links.frame(row.ruling.lump.frame_id))
    return StreamState(row.verdict, Urgency.OUT_OF_LIMITS, step)


def _broken_cabinet(row: OverviewRow) -> StreamState | None:
    if not row.status.cabinet_failed:
        return None
    step = NextStep(_("See why"), links.on_stream("cabinet", row.stream.pk))
    return StreamState(Badge(Style.BAD, _("Cabinet is out of order")), Urgency.CAMERA, step)


def _camera_trouble(row: OverviewRow) -> StreamState | None:
    if not row.camera_state.is_trouble:
        return None
    step = NextStep(_("Check the camera"), links.on_stream("stream", row.stream.pk) + "#camera")
    return StreamState(row.camera, Urgency.CAMERA, step)


def _trust_trouble(row: OverviewRow) -> StreamState | None:
    trust = trust_now(row.status)
    if trust not in TRUST_IN_TROUBLE:
        return None
    step = NextStep(_("See the samples"), row.link)
    if trust in (Trust.DOUBT, Trust.ODD):
        step = _take_a_sample(row)
    return StreamState(row.trust, Urgency.TRUST, step)


def _cabinet_due(row: OverviewRow) -> StreamState | None:
    due_at = row.status.cabinet_due_at
    if due_at is None or due_at > timezone.now():
        return None
    furnace = links.on_stream("furnace", row.stream.pk)
    step = NextStep(_("Check the cabinet"), furnace, Action.SEND_FRAMES)
    return StreamState(Badge(Style.OPEN, _("Cabinet check is due")), Urgency.TRUST, step)


def _without_frames(row: OverviewRow) -> StreamState | None:
    if row.last_at is None:
        return StreamState(row.camera, step=_add_photos(row))
    if row.latest is None:
        return StreamState(Badge(Style.OPEN, _("Estimating")))
    return None


def _without_model(row: OverviewRow) -> StreamState | None:
    trust = trust_now(row.status)
    # The lab, or the largest stone, can put a batch in limits without a model.
    if trust not in _WITHOUT_OWN_MODEL or _is_in_limits(row):
        return None
    assert row.latest
    answer = row.latest.answer
    # No sample helps while the photos are refused, for want of a scale or of light.
    if isinstance(answer, Refused) and answer.reason != NO_MODEL:
        not_measured = _not_measured(row)
        if not_measured:
            return not_measured
    step = _take_a_sample(row)
    if trust == Trust.READY:
        models = links.on_stream("stream-frames", row.stream.pk) + "#models"
        step = NextStep(_("Train a model"), models, Action.TRAIN)
    return StreamState(row.trust, Urgency.UNDECIDED if row.is_close else Urgency.NONE, step)


def _not_measured(row: OverviewRow) -> StreamState | None:
    assert row.latest
    if row.is_behind:
        note = _("Frames arrive, but wait for a worker.")
        return StreamState(Badge(Style.OPEN, _("Estimates are behind"), note), Urgency.UNDECIDED)
    answer = row.latest.answer
    if not isinstance(answer, Refused):
        return None
    # One refused frame among a belt's many is no state.
    if row.is_streaming and belt_state_in(row.last_minute) != BeltState.NOT_MEASURED:
        return None
    badge = Badge(Style.OPEN, _("Not measured"), f"{capfirst(answer.reason.removesuffix('.'))}.")
    step = NextStep(_("See the frame"), links.frame(row.latest.frame_id))
    return StreamState(badge, Urgency.UNDECIDED, step)


def _undecided(row: OverviewRow) -> StreamState | None:
    if not row.is_close:
        return None
    assert row.verdict
    return StreamState(row.verdict, Urgency.UNDECIDED, _take_a_sample(row))


def _idle_belt(row: OverviewRow) -> StreamState | None:
    if not row.is_live:
        return None
    belt = belt_state_in(row.last_minute)
    if belt == BeltState.STOPPED:
        return StreamState(Badge(Style.OPEN, _("Belt stopped")))
    if belt == BeltState.EMPTY:
        return StreamState(Badge(Style.OPEN, _("Belt is empty")))
    return None


def _in_limits(row: OverviewRow) -> StreamState | None:
    if not _is_in_limits(row):
        return None
    assert row.ruling
    assert row.verdict
    if row.why_outdated:
        return StreamState(row.verdict, Urgency.UNDECIDED)
    if not row.is_recent(row.ruling.at):
        return StreamState(row.verdict._replace(style=Style.OPEN), step=_refresh(row))
    trust = trust_now(row.status)
    if trust == Trust.STALE:
        return StreamState(row.trust, step=_take_a_sample(row))
    if trust in (Trust.UNCHECKED, *_WITHOUT_OWN_MODEL):
        return StreamState(row.verdict, step=_take_a_sample(row))
    return StreamState(row.verdict)


def _without_verdict(row: OverviewRow) -> StreamState:
    trust = trust_now(row.status)
    if trust == Trust.IMPRECISE:
        return StreamState(row.trust, step=NextStep(_("See the samples"), row.link))
    if trust != Trust.AGREES:
        return StreamState(row.trust, step=_take_a_sample(row))
    if row.verdict:
        return StreamState(row.verdict, step=_refresh(row))
    if row.is_live:
        return StreamState(Badge(Style.GOOD, _("Running")))
    if row.is_current:
        return StreamState(row.trust)
    return StreamState(Badge(Style.OPEN, _("No recent photo")), step=_refresh(row))


def _is_in_limits(row: OverviewRow) -> bool:
    return row.ruling is not None and row.ruling.outcome == LimitState.IN


def _refresh(row: OverviewRow) -> NextStep | None:
    """Ask for a newer photo, unless a camera sends them by itself."""
    return None if row.is_streaming else _add_photos(row)


def _add_photos(row: OverviewRow) -> NextStep:
    page = links.on_stream("stream", row.stream.pk)
    return NextStep(_("Add photos"), f"{page}#photos", Action.SEND_FRAMES)


def _take_a_sample(row: OverviewRow) -> NextStep:
    """Lead to the belt's button, or else to the form in which a photo gets its sample's code."""
    page = links.on_stream("stream", row.stream.pk)
    if row.stream.is_belt:
        return NextStep(_("Take a sample"), f"{page}#sample", Action.IMPORT_RESULTS)
    return NextStep(_("Take a sample"), f"{page}#photos", Action.SEND_FRAMES)
