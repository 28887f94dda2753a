"""Which version answers for a stream's frames, and so how they must be measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property

from django.utils import timezone

from beltlab.estimates.measuring import Needs
from beltlab.estimates.retention import Rule
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import CameraLink, Frame
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import is_sound, load_model, outliner_of, reads_pretrained
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner, outliner_in
from estimators.imaging.camera import NEWEST_NETWORK
from estimators.mass.model import reads_only_sketch
from estimators.mass.quantity import MASS
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES

AGENT_COUNTS_FOR = timedelta(days=7)
"""An agent that has been silent for longer no longer holds its stream to an older network."""


@dataclass(frozen=True)
class VersionAndOutliner:
    """A version, and the outliner whose features it reads. Only particle size has one."""

    version: ModelVersion | None
    outliner: Outliner | None


class Answering:
    """One stream's answers. It remembers what it has looked up, so keep it for one job only."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._histories: dict[str, DeploymentHistory] = {}
        self.is_sound = cache(is_sound)

    def history(self, quantity: str) -> DeploymentHistory:
        if quantity not in self._histories:
            self._histories[quantity] = DeploymentHistory(self.stream, quantity)
        return self._histories[quantity]

    def reader(
        self, quantity: str, frames: Sequence[Frame], stored: StoredFeatures
    ) -> VersionAndOutliner:
        """Choose who reads one frame, or the frames of one sample.

        It is the version of their time or, if that is damaged, the next sound one that went live.
        Frames that have neither its outliner's features nor images go to the latest version
        before it that can read them.
        """
        time = frames[0].captured_at
        if not QUANTITIES[quantity].is_curve:
            version = self._trained_version_for(quantity, time) or self.history(quantity).shipped
            return VersionAndOutliner(version, outliner=None)
        for reader in self._size_readers(time, stored.outliners(frames)):
            if stored.can_give(frames, reader.outliner):
                return reader
        return self._size_reader_of_new_frame(time)

    def needs(self, frame: Frame, stored: StoredFeatures) -> Needs:
        """Say what a stored frame's estimates need."""
        outliner = None
        if self.stream.has_outlines:
            outliner = self.reader(PSD.name, [frame], stored).outliner
        pretrained = self._needs_pretrained(frame.captured_at)
        return Needs(self.stream.quantities, outliner, pretrained, self._is_sketch_enough(frame))

    def needs_at(self, time: datetime) -> Needs:
        """Say what the estimates of a new frame of that time will need."""
        outliner = None
        if self.stream.has_outlines:
            outliner = self._size_reader_of_new_frame(time).outliner
        return Needs(self.stream.quantities, outliner, self._needs_pretrained(time))

    def best_outliner(self, time: datetime) -> Outliner:
        """Give the set-up's fine-tuned weights, or else the newest network that can be used."""
        return outliner_in(self.stream.setup_at(time), self.usable_network)

    @cached_property
    def usable_network(self) -> int:
        """The newest, unless an agent that measures in the plant knows only an older one."""
        heard_since = timezone.now() - AGENT_COUNTS_FOR
        links = CameraLink.objects.filter(stream=self.stream, agent_seen_at__gt=heard_since)
        report = links.values_list("agent_report", flat=True).first()
        if report and report.get("local"):
            return min(int(report.get("network", FIRST_NETWORK)), NEWEST_NETWORK)
        return NEWEST_NETWORK

    def _trained_version_for(self, quantity: str, time: datetime) -> ModelVersion | None:
        """Give the version of that time, or the one that has replaced it if it is damaged."""
        history = self.history(quantity)
        version = history.trained_version_at(time)
        if version is None or self.is_sound(version):
            return version
        return next(filter(self.is_sound, history.trained_after(time)), version)

    def _size_reader_of_new_frame(self, time: datetime) -> VersionAndOutliner:
        return next(self._size_readers(time, measured_by=[]))

    def _size_readers(
        self, time: datetime, measured_by: list[Outliner]
    ) -> Iterator[VersionAndOutliner]:
        """List who could read frames that those outliners have measured, the first choice first."""
        history = self.history(PSD.name)
        first_choice = self._trained_version_for(PSD.name, time)
        if first_choice:
            yield VersionAndOutliner(first_choice, outliner_of(first_choice))
        for version in history.trained_up_to(time):
            yield VersionAndOutliner(version, outliner_of(version))
        # The uncalibrated version reads any features, so frames keep their first network.
        best = self.best_outliner(time)
        same_weights = [outliner for outliner in measured_by if outliner.weights == best.weights]
        for outliner in (*same_weights, best, *measured_by):
            yield VersionAndOutliner(history.shipped, outliner)

    def _needs_pretrained(self, time: datetime) -> bool:
        """Tell whether the mass model of that time reads a pretrained network's features."""
        if MASS.name not in self.stream.quantities:
            return False
        version = self._trained_version_for(MASS.name, time)
        if version is None:
            return False
        return reads_pretrained(version)

    def _is_sketch_enough(self, frame: Frame) -> bool:
        """Tell whether its mass model reads no more, and nothing is sure to need the rest."""
        if MASS.name not in self.stream.quantities:
            return False
        # Samples are learnt from, and no image is removed before it has been measured in detail.
        if frame.sample_code or frame.pinned or not Rule.of(self.stream).keeps_all:
            return False
        version = self._trained_version_for(MASS.name, frame.captured_at)
        if version is None or not self.is_sound(version):
            return False
        return reads_only_sketch(load_model(version))
