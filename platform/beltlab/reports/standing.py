"""What the overview and the alerts say of a stream against the lab, each with its period.

They go by a model's last few samples, and the report by all that are selected, so their figures
differ. The page that they link to shows both.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from beltlab.alerts.models import Alert
from beltlab.badges import Badge
from beltlab.quality.agreement import sentence_of
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.quality.statuses import alerts_on_any_material
from beltlab.quality.trust import RECENT_SAMPLES, recent_comparisons
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.reports.wording import days_in_words, local
from beltlab.streams.models import Stream

MOST_ALERTS = 20


class PastFinding(NamedTuple):
    scope: str
    words: str


class Standing(NamedTuple):
    trust: Badge
    scope: str
    closeness: str
    running_alerts: Sequence[PastFinding]
    ended_alerts: Sequence[PastFinding]


def standing_of(stream: Stream, quantity: str) -> Standing | None:
    """Give None until the workers have judged the stream."""
    status = StreamStatus.objects.filter(stream=stream, quantity=quantity).first()
    if status is None:
        return None
    version = DeploymentHistory(stream, quantity).version_at(timezone.now())
    newest = alerts_on_any_material(status, Alert.Kind.DRIFT).order_by("-started_at")[:MOST_ALERTS]
    return Standing(
        trust=trust_in_words(status),
        scope=_scope_of(recent_comparisons(version), stream) if version else "",
        closeness=sentence_of(status.agreement) if status.agreement else "",
        running_alerts=[_finding_of(alert, stream) for alert in newest if not alert.ended_at],
        ended_alerts=[_finding_of(alert, stream) for alert in newest if alert.ended_at],
    )


def _scope_of(newest_first: Sequence[Comparison], stream: Stream) -> str:
    if not newest_first:
        return ""
    since = newest_first[-1].captured_at.astimezone(stream.plant.zone).date()
    until = newest_first[0].captured_at.astimezone(stream.plant.zone).date()
    count = len(newest_first)
    scope = ngettext("The last {count} sample, {days}", "The last {count} samples, {days}", count)
    return scope.format(count=count, days=days_in_words(since, until))


def _finding_of(alert: Alert, stream: Stream) -> PastFinding:
    scope = _("The alert of {time}, on the last {count} samples at that time")
    time = local(alert.started_at, stream.plant)
    return PastFinding(scope.format(time=time, count=RECENT_SAMPLES), alert.shown_detail)
