"""How far the lab bears out a stream's live model."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.alerts.episodes import end_episode, start_episode
from beltlab.alerts.models import Alert
from beltlab.badges import Badge, Style
from beltlab.quality.comparing import to_learn_from
from beltlab.quality.drifting import drift_of
from beltlab.quality.findings import Trust
from beltlab.quality.models import Comparison, Standing
from beltlab.quality.summaries import Summary, points_of
from beltlab.registry.deployments import History
from beltlab.registry.lessons import LEARNT
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import with_weights
from estimators.validation.intervals import MIN_SAMPLES

RECENT_SAMPLES = 10
LEAST_JUDGED = 5
LEAST_INSIDE = 0.6
"""Of ten 90 % intervals, fewer than six hold the lab's value by chance once in 600 times."""
CHECK_LASTS = timedelta(days=30)

TRUST = {
    Trust.UNTRAINED: (Style.OPEN, _("Not yet calibrated: {samples} of {needed} samples")),
    Trust.READY: (Style.OPEN, _("Ready to train on {samples} samples")),
    Trust.PROVISIONAL: (Style.OPEN, _("Leans on its sister plants: {samples} of {needed} samples")),
    Trust.DOUBT: (Style.BAD, _("In doubt: {changed} has changed")),
    Trust.REFUSES: (Style.BAD, _("Refuses most samples")),
    Trust.DRIFTING: (Style.BAD, _("Drifting from the lab")),
    Trust.DISAGREES: (Style.BAD, _("Disagrees with the lab")),
    Trust.ODD: (Style.BAD, _("Its images have changed in {trait}")),
    Trust.UNCHECKED: (Style.OPEN, _("Calibrated; {checked} of {least} samples checked since")),
    Trust.STALE: (Style.OPEN, _("Not checked by the lab for {days} days")),
    Trust.AGREES: (Style.GOOD, _("Agrees with the lab")),
}
PARTS = {
    "scale": _("the scale"),
    "region": _("the region"),
    "camera": _("the camera"),
    "measuring": _("how it measures"),
}


def trust_now(standing: Standing) -> Trust:
    """Give the stored trust, unless the images have changed or the last check has grown old."""
    trust = Trust(standing.trust)
    if trust in (Trust.AGREES, Trust.UNCHECKED) and standing.odd_trait:
        return Trust.ODD
    if trust == Trust.AGREES and _since_checked(standing) > CHECK_LASTS:
        return Trust.STALE
    return trust


def _since_checked(standing: Standing) -> timedelta:
    now = timezone.now()
    return now - (standing.checked_at or now)


def trust_in_words(standing: Standing) -> Badge:
    style, template = TRUST[trust_now(standing)]
    words = template.format(
        samples=standing.samples,
        needed=MIN_SAMPLES,
        checked=standing.checked,
        least=LEAST_JUDGED,
        changed=PARTS.get(standing.changed),
        trait=standing.odd_trait,
        days=_since_checked(standing).days,
    )
    return Badge(style, words)


def standing_of(stream: Stream, quantity: str) -> Standing:
    standing = Standing.objects.get_or_create(stream=stream, quantity=quantity)[0]
    standing.stream = stream
    return standing


def mark(
    standing: Standing,
    kind: str,
    title: str,
    detail: str,
    path: str,
    material_id: int | None = None,
) -> None:
    """Starts the stream's episode of that kind or, without a title, ends it."""
    stream, subject = standing.stream, f"{standing.stream_id} {standing.quantity}"
    if material_id not in (None, stream.material_id):
        subject += f" {material_id}"
    if title:
        start_episode(
            kind, subject, stream.plant_id, f"{stream.plant}, {stream}: {title}", detail, path
        )
    else:
        end_episode(kind, subject)


def assess(stream: Stream, quantity: str, is_news: bool) -> None:
    """The caller holds the stream's lock."""
    standing, now = standing_of(stream, quantity), timezone.now()
    history = History(stream, quantity)
    version = history.version_at(now)
    recent = _recent(version) if version else []
    judged = [comparison for comparison in recent if comparison.interval]
    summary = Summary.of(quantity, recent)
    standing.live = version if version and version.number else None
    standing.samples = to_learn_from(stream, quantity, stream.material_id_at(now)).count()
    standing.checked = len(judged)
    standing.checked_at = judged[0].captured_at if judged else None
    standing.agreement = summary.gist if summary.samples else None
    standing.drifting = version in _alert_drift(standing, history)
    standing.changed = _changed(stream, standing.live, judged) if standing.live else ""
    standing.trust = _trust(standing, recent, judged)
    if is_news:
        standing.news_since, standing.news_until = standing.news_since or now, now
    standing.save()


def _recent(version: ModelVersion) -> list[Comparison]:
    own = Comparison.objects.filter(stream=version.stream_id, quantity=version.quantity)
    return list(own.filter(version=version).order_by("-captured_at")[:RECENT_SAMPLES])


def _alert_drift(standing: Standing, history: History) -> list[ModelVersion]:
    """Each material has its own episode: the lab often reports after the batch has ended."""
    stream, drifting = standing.stream, list[ModelVersion]()
    path = f"/against-lab/?quantity={standing.quantity}&stream={stream.pk}"
    for material_id in (stream.material_id, *history.materials - {stream.material_id}):
        version, title, detail = history.live(material_id) or history.shipped, "", ""
        if version and version not in drifting and drift_of(version).is_on:
            drifting.append(version)
            title = "the camera drifts from the lab"
            if version.material_id not in (None, stream.material_id):
                title += f" on {version.material}"
            summary = Summary.of(standing.quantity, _recent(version))
            detail = f"{summary.sentence} Check the camera, then retrain."
        mark(standing, Alert.Kind.DRIFT, title, detail, path, material_id)
    return drifting


def _changed(stream: Stream, live: ModelVersion, judged: Sequence[Comparison]) -> str:
    """A doubt ends once enough samples under the new set-up have been judged."""
    outliner = outliner_of(live)

    def view_at(time: datetime) -> dict[str, object]:
        # A version keeps its own outline weights, whichever the set-up has.
        return with_weights(stream.setup_at(time), outliner).view

    view = view_at(timezone.now())
    since = [c for c in judged if not c.out_of_fold and view_at(c.captured_at) == view]
    if len(since) >= LEAST_JUDGED and _agrees(since):
        return ""
    return next((part for part, was in live.view.items() if was not in (None, view[part])), "")


def _agrees(judged: Sequence[Comparison]) -> bool:
    inside = [point.inside for comparison in judged for point in points_of(comparison)]
    return sum(inside) >= LEAST_INSIDE * len(inside)


def _trust(standing: Standing, recent: Sequence[Comparison], judged: Sequence[Comparison]) -> Trust:
    if standing.live is None:
        return Trust.UNTRAINED if standing.samples < MIN_SAMPLES else Trust.READY
    if standing.changed:
        return Trust.DOUBT
    refused = sum(c.reason not in ("", LEARNT) for c in recent)
    if 2 * refused > max(len(recent), LEAST_JUDGED):
        return Trust.REFUSES
    if standing.drifting:
        return Trust.DRIFTING
    if standing.live.is_provisional:
        return Trust.PROVISIONAL
    if len(judged) < LEAST_JUDGED:
        return Trust.UNCHECKED
    if not _agrees(judged):
        return Trust.DISAGREES
    return Trust.AGREES
