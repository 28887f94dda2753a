"""Whether a model could be trusted when it read some frames.

Every verdict and the control room's quality ask here. `TrustHistory._distrust` lists the reasons.
They go by the frames' own time, so that the past keeps the trust that it had.
"""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.estimates.cabinet import cabinet_doubt
from beltlab.estimates.models import Estimate, of_record
from beltlab.quality.drift import Drift, drift_of
from beltlab.quality.findings import NOT_TRUSTED, Trust
from beltlab.quality.models import StreamStatus
from beltlab.quality.statuses import alerts_of
from beltlab.quality.trust import recent_comparisons, trust_by_lab, trust_now, unconfirmed_change
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES


class Stretch(NamedTuple):
    """A time in which one model version read a stream under one set-up."""

    since: datetime
    last: Estimate
    """Of its last frame, which names the version."""


class TrustHistory:
    """The trust in one quantity's models on one stream. An instance reads each fact once."""

    def __init__(self, stream: Stream, quantity: str) -> None:
        self._stream = stream
        self._quantity = quantity
        self._is_content = QUANTITIES[quantity].is_content
        self._drifts: dict[int, Drift] = {}

    def distrust_of(self, estimate: Estimate) -> Trust | None:
        """Give the reason why the frame's model was not to be trusted at its time, if any."""
        stretch = Stretch(estimate.captured_at, estimate)
        return self._distrust(stretch, self._by_lab(stretch))

    def distrust_during(self, start: datetime, end: datetime | None) -> Trust | None:
        """Give the latest such reason for any part of a period. Without an end, it runs on.

        `thinning/keeping.py` keeps the few frames that this reads.
        """
        if end is None and self._distrust_now:
            return self._distrust_now
        usable = of_record(self._stream, self._quantity).filter(
            refused=False, captured_at__gte=start
        )
        newest_first = usable.select_related("version").order_by("-captured_at")
        last = (newest_first.filter(captured_at__lt=end) if end else newest_first).first()
        while last:
            changes = [time for time in self.times_of_change if time <= last.captured_at]
            stretch = Stretch(max([start, *changes]), last)
            distrust = self._distrust(stretch, self._by_lab(stretch))
            if distrust or stretch.since == start:
                return distrust
            last = newest_first.filter(captured_at__lt=stretch.since).first()
        return None

    def distrust_of_latest(self, estimate: Estimate) -> Trust | None:
        """Give a reason that held for the stream's newest frame, or that holds now.

        An agent asks with each heartbeat, so this spares work that the status has stored.
        """
        if self._distrust_now:
            return self._distrust_now
        status = self._status
        has_same_model = status.live_id == estimate.version_id
        if has_same_model and self._stream.setup_at(timezone.now()).pk == estimate.setup_id:
            return self._distrust(Stretch(estimate.captured_at, estimate), Trust(status.trust))
        return self.distrust_of(estimate)

    def _distrust(self, stretch: Stretch, by_lab: Trust) -> Trust | None:
        """Give the first reason that applies. A further one needs only its line here."""
        if by_lab in NOT_TRUSTED:
            return by_lab
        if self._had_odd_images(stretch):
            return Trust.ODD
        if self._is_content and cabinet_doubt(self._stream, stretch.last.captured_at):
            return Trust.CABINET
        return None

    def _by_lab(self, stretch: Stretch) -> Trust:
        """Work out the trust from the samples that had been taken by the end of the stretch."""
        version = stretch.last.version
        if version is None or not version.number:
            return Trust.UNTRAINED
        until = stretch.last.captured_at
        recent = recent_comparisons(version, until)
        changed = unconfirmed_change(self._stream, version, recent, until)
        return trust_by_lab(version, recent, changed, self._was_drifting(version, stretch))

    def _was_drifting(self, version: ModelVersion, stretch: Stretch) -> bool:
        if version.pk not in self._drifts:
            self._drifts[version.pk] = drift_of(version)
        drift = self._drifts[version.pk]
        if drift.chart is None:
            return False
        was_drifting = False
        for sample, signal in zip(drift.samples, drift.chart.signals, strict=True):
            if sample.captured_at <= stretch.since:
                was_drifting = bool(signal)
            elif signal and sample.captured_at <= stretch.last.captured_at:
                return True
        return was_drifting

    def _had_odd_images(self, stretch: Stretch) -> bool:
        """Tell whether the image watch signalled while the stretch's frames were the latest.

        It sees frames as they arrive, which may be long after they were taken.
        """
        if not self._odd_episodes:
            return False
        frames = self._stream.frames.filter(archive=None).order_by("captured_at")
        arrivals = frames.values_list("received_at", flat=True)
        until = stretch.last.captured_at
        first_at = arrivals.filter(captured_at__range=(stretch.since, until)).first()
        if first_at is None:
            return False
        next_at = arrivals.filter(captured_at__gt=until).first() or timezone.now()
        return any(
            started_at < max(first_at, next_at) and (ended_at is None or ended_at > first_at)
            for started_at, ended_at in self._odd_episodes
        )

    @cached_property
    def _status(self) -> StreamStatus:
        stored = self._stream.statuses.filter(quantity=self._quantity).first()
        return stored or StreamStatus(stream=self._stream, quantity=self._quantity)

    @cached_property
    def _distrust_now(self) -> Trust | None:
        return distrust_now(self._status)

    @cached_property
    def _odd_episodes(self) -> list[tuple[datetime, datetime | None]]:
        episodes = alerts_of(self._status, Alert.Kind.IMAGES)
        return list(episodes.values_list("started_at", "ended_at"))

    @cached_property
    def times_of_change(self) -> list[datetime]:
        """When a version went live, a set-up began or ceased to hold, or a check was made."""
        live = self._stream.deployments.filter(quantity=self._quantity, role=Deployment.Role.LIVE)
        times = list(live.values_list("starts_at", flat=True))
        for validity in self._stream.camera_setups.values_list("valid_from", "valid_until"):
            times += [time for time in validity if time]
        if self._is_content:
            times += self._stream.checks.values_list("taken_at", flat=True)
        return times


def distrust_now(status: StreamStatus) -> Trust | None:
    """Give the state that the overview shows, if that is a reason not to trust the model."""
    trust = trust_now(status)
    return trust if trust in NOT_TRUSTED else None
