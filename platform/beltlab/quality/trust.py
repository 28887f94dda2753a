"""How far the lab bears out a stream's live model. `_trust` decides, and `trust_now` shows."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from msgspec.structs import replace

from beltlab.alerts.models import Alert
from beltlab.estimates.cabinet import cabinet_status
from beltlab.events import TrustAssessed, announce
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.lab.models import BY_SCALE, SAMPLE_BY_SCALE, Sample
from beltlab.languages.messages import Day, Message, joined, phrase
from beltlab.quality.agreement import AgreementSummary, agreement_message, points_of
from beltlab.quality.compared_samples import to_learn_from
from beltlab.quality.drift import DriftingByMaterial, drift_of, drifting_by_material
from beltlab.quality.findings import AgreementGist, Shortfall, Trust
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.quality.precision import shortfall_of
from beltlab.quality.statuses import end_alert, start_alert, status_of
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import LEARNT
from beltlab.registry.versions import outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import with_weights
from estimators.validation.intervals import MIN_SAMPLES

RECENT_SAMPLES = 10
LEAST_JUDGED = 5
LEAST_INSIDE = 0.6
"""Of ten 90 % intervals, fewer than six hold the lab's value by chance once in 600 times."""
OVERRULING_MISSES = 2
"""With so many of the lab's values outside their intervals, the belt scale vouches for nothing."""
CHECK_LASTS = timedelta(days=30)

_ASSESSED_FIELDS = (
    "live",
    "samples",
    "checked",
    "checked_at",
    "checked_by_scale",
    "agreement",
    "drifting",
    "changed",
    "trust",
    "cabinet_failed",
    "cabinet_due_at",
)


class _DriftAlert(NamedTuple):
    title: Message
    detail: Message
    path: str


def assess_trust(stream_ids: list[int], is_news: bool = False) -> Commit:
    """Work out each quantity's trust. `is_news` says that training should take a look, too."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.TRUST, stream_ids)
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    assessed = []
    for quantity in stream.quantities:
        status = status_of(stream, quantity)
        history = DeploymentHistory(stream, quantity)
        drifting = drifting_by_material(history)
        _assess(status, history, drifting)
        _assess_cabinet(status)
        alerts = {
            material_id: _drift_alert(status, version) if version else None
            for material_id, version in drifting.items()
        }
        assessed.append((status, alerts))

    def commit() -> None:
        stream.lock()
        revisions.advance()
        for status, alerts in assessed:
            status.save(update_fields=_ASSESSED_FIELDS)
            _alert_drift(status, alerts)
        if is_news:
            now = timezone.now()
            stream.statuses.update(news_since=Coalesce("news_since", now), news_until=now)
        announce(TrustAssessed(stream_id))

    return commit


def _assess(status: StreamStatus, history: DeploymentHistory, drifting: DriftingByMaterial) -> None:
    """Fill in the status from the latest comparisons of the version that answers now."""
    stream = status.stream
    now = timezone.now()
    version = history.version_at(now)
    recent = recent_comparisons(version) if version else []
    judged = _judged(recent)
    summary = AgreementSummary.of(status.quantity, recent)
    shortfall = shortfall_of(stream, summary, recent)

    status.live = None
    status.changed = ""
    # Version 0 is the shipped one, which has learnt nothing.
    if version and version.number:
        status.live = version
        status.changed = unconfirmed_change(stream, version, recent, now)
    status.samples = to_learn_from(stream, status.quantity, stream.material_id_at(now)).count()
    status.checked = len(judged)
    status.checked_at = judged[0].captured_at if judged else None
    status.checked_by_scale = _count_by_scale(judged) > 0
    gist = _gist_of(summary, recent)
    status.agreement = replace(gist, shortfall=shortfall) if summary.samples else None
    status.drifting = version is not None and version in drifting.values()
    status.trust = _trust(status, recent, shortfall)
    if version and status.trust == Trust.DRIFTING:
        status.checked_by_scale = drift_of(version).is_by_scale


def _count_by_scale(comparisons: Sequence[Comparison]) -> int:
    sample_ids = [comparison.sample_id for comparison in comparisons]
    return Sample.objects.filter(BY_SCALE, pk__in=sample_ids).count()


def _gist_of(summary: AgreementSummary, comparisons: Sequence[Comparison]) -> AgreementGist:
    estimated = [comparison for comparison in comparisons if comparison.estimate is not None]
    return replace(summary.gist, by_scale=_count_by_scale(estimated))


def _assess_cabinet(status: StreamStatus) -> None:
    """Note whether the last check of the reference piece failed, and when the next is due."""
    now = timezone.now()
    cabinet = cabinet_status(status.stream, now)
    status.cabinet_failed = cabinet.is_out_of_order
    status.cabinet_due_at = now if cabinet.is_due else cabinet.due_at


def _trust(
    status: StreamStatus, recent: Sequence[Comparison], shortfall: Shortfall | None
) -> Trust:
    if status.live is None:
        return Trust.UNTRAINED if status.samples < MIN_SAMPLES else Trust.READY
    trust = trust_by_lab(status.live, recent, status.changed, status.drifting)
    if trust == Trust.AGREES and shortfall:
        return Trust.IMPRECISE
    return trust


def trust_by_lab(
    version: ModelVersion, recent: Sequence[Comparison], changed: str, is_drifting: bool
) -> Trust:
    """Give the first state that applies to a trained version, now or at a time in the past."""
    if changed:
        return Trust.DOUBT
    # A sample that is left unscored because the model learnt from it is no refusal.
    refused = [comparison for comparison in recent if comparison.reason not in ("", LEARNT)]
    if len(refused) > max(len(recent), LEAST_JUDGED) / 2:
        return Trust.REFUSES
    if is_drifting:
        return Trust.DRIFTING
    if version.is_provisional:
        return Trust.PROVISIONAL
    judged = _judged(recent)
    if len(judged) < LEAST_JUDGED:
        return Trust.UNCHECKED
    if not _agree_with_lab(judged):
        return Trust.DISAGREES
    return Trust.AGREES


def _judged(comparisons: Sequence[Comparison]) -> list[Comparison]:
    return [comparison for comparison in comparisons if comparison.interval]


def unconfirmed_change(
    stream: Stream, live: ModelVersion, recent: Sequence[Comparison], at: datetime
) -> str:
    """Name the part of the set-up that puts the stream in doubt at that time, or else give "".

    A version remembers the `SetupVersion.view` that it learnt under: the scale, the region, the
    camera, and how it measures. The stream is in doubt while its view differs from that, until
    `LEAST_JUDGED` new samples under the new view agree with the lab, or a version that learnt
    under it goes live.
    """
    outliner = outliner_of(live)

    def view_at(time: datetime) -> dict[str, object]:
        # A version keeps its own outline weights, whichever the set-up has.
        return with_weights(stream.setup_at(time), outliner).view

    view = view_at(at)
    # A comparison is out of fold if the version learnt from its sample, which is thus not new.
    under_this_view = [
        comparison
        for comparison in _judged(recent)
        if not comparison.out_of_fold and view_at(comparison.captured_at) == view
    ]
    if len(under_this_view) >= LEAST_JUDGED and _agree_with_lab(under_this_view):
        return ""
    for part, learnt_under in live.view.items():
        # Filling in what was not known is no change.
        if learnt_under is not None and learnt_under != view[part]:
            return part
    return ""


def _inside_intervals(judged: Sequence[Comparison]) -> list[bool]:
    return [point.inside for comparison in judged for point in points_of(comparison)]


def _agree_with_lab(judged: Sequence[Comparison]) -> bool:
    inside = _inside_intervals(judged)
    return sum(inside) >= LEAST_INSIDE * len(inside)


def _lab_decides(by_lab: Sequence[Comparison]) -> bool:
    """Tell whether there are enough to judge by, or a few that already speak against the model."""
    judged = _judged(by_lab)
    misses = _inside_intervals(judged).count(False)
    return len(judged) >= LEAST_JUDGED or misses >= OVERRULING_MISSES


def lab_speaks_against(version: ModelVersion) -> bool:
    """Tell whether the lab's own samples decide the version's trust, and do not bear it out."""
    recent = recent_comparisons(version)
    if _count_by_scale(recent) or not _lab_decides(recent):
        return False
    return not _agree_with_lab(_judged(recent))


def recent_comparisons(version: ModelVersion, until: datetime | None = None) -> list[Comparison]:
    """List the version's last samples, of all or up to a time, the newest first.

    The belt scale's only fill up the list while the lab has said too little.
    """
    own = Comparison.objects.filter(
        stream=version.stream_id, quantity=version.quantity, version=version
    )
    if until:
        own = own.filter(captured_at__lte=until)
    own = own.annotate(by_scale=ExpressionWrapper(SAMPLE_BY_SCALE, BooleanField()))
    # The lab's come first, so that the belt scale's many never crowd them out.
    recent = list(own.order_by("by_scale", "-captured_at")[:RECENT_SAMPLES])
    by_lab = [comparison for comparison in recent if not comparison.by_scale]
    if _lab_decides(by_lab):
        return list(by_lab)
    return sorted(recent, key=lambda comparison: comparison.captured_at, reverse=True)


def _alert_drift(status: StreamStatus, by_material: dict[int | None, _DriftAlert | None]) -> None:
    """Start or end each material's alert: the lab often reports after the batch has ended."""
    for material_id, alert in by_material.items():
        if alert is None:
            end_alert(status, Alert.Kind.DRIFT, material_id)
        else:
            start_alert(status, Alert.Kind.DRIFT, *alert, material_id)


def _drift_alert(status: StreamStatus, version: ModelVersion) -> _DriftAlert:
    """Name the samples that the figure comes from, and lead to their days."""
    stream = status.stream
    selection: dict[str, object] = {
        "quantity": status.quantity,
        "stream": stream.pk,
        "version": version.pk,
    }
    is_by_scale = drift_of(version).is_by_scale
    if is_by_scale:
        by_scale = Comparison.objects.filter(SAMPLE_BY_SCALE, version=version)
        recent = list(by_scale.order_by("-captured_at")[:RECENT_SAMPLES])
        selection["lab"] = recent[0].tested_by_id
        advice = phrase("Check the belt scale and the camera, then retrain.")
    else:
        recent = recent_comparisons(version)
        advice = phrase("Check the camera, then retrain.")
    since = recent[-1].captured_at.astimezone(stream.plant.zone).date()
    until = recent[0].captured_at.astimezone(stream.plant.zone).date()
    detail = joined(
        agreement_message(_gist_of(AgreementSummary.of(status.quantity, recent), recent)),
        phrase(
            "Those run from {first} of {since} to {last} of {until}.",
            first=recent[-1].sample.code,
            since=Day(since),
            last=recent[0].sample.code,
            until=Day(until),
        ),
        advice,
    )
    title = _drift_title(stream, version, is_by_scale)
    path = reverse("agreement", query=selection | {"since": since, "until": until})
    return _DriftAlert(title, detail, path)


def _drift_title(stream: Stream, version: ModelVersion, is_by_scale: bool) -> Message:
    if version.material_id in (None, stream.material_id):
        if is_by_scale:
            return phrase("the camera drifts from the belt scale")
        return phrase("the camera drifts from the lab")
    material = str(version.material)
    if is_by_scale:
        return phrase("the camera drifts from the belt scale on {material}", material=material)
    return phrase("the camera drifts from the lab on {material}", material=material)


def trust_now(status: StreamStatus) -> Trust:
    """Give the stored trust, unless the images have changed or the last check has grown old."""
    trust = Trust(status.trust)
    if trust in (Trust.AGREES, Trust.IMPRECISE, Trust.UNCHECKED) and status.odd_trait:
        return Trust.ODD
    if trust == Trust.AGREES and since_checked(status) > CHECK_LASTS:
        return Trust.STALE
    return trust


def since_checked(status: StreamStatus) -> timedelta:
    if status.checked_at is None:
        return timedelta(0)
    return timezone.now() - status.checked_at
