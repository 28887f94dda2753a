"""Measuring frames in the plant, with the code that the server's workers use."""

import zlib
from dataclasses import dataclass, replace
from functools import cache

from beltlab.agent.link import NotAllowed, ServerLink
from beltlab.agent.spool_rows import SpooledFrame, SpoolNote, SpoolState
from beltlab.agent.state import SharedState
from beltlab.agent_messages import MeasuringKey, PackedMeasurement
from estimators.compute.threads import THREADS, in_threads
from estimators.imaging.camera import Setup
from estimators.imaging.measuring_files import measure_file
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES

FRAMES_AT_A_TIME = 2 * THREADS


@dataclass(frozen=True)
class _MeasuringTask:
    frame: SpooledFrame
    measuring_key: str
    setup: Setup
    quantities: list[str]


class LocalMeasurer:
    def __init__(self, state: SharedState, link: ServerLink) -> None:
        self._state = state
        self._fetch_setup = cache(link.fetch_setup)  # A version of a set-up never changes.

    def step(self) -> bool:
        """Measure the newest few frames, also under overload. Say whether there were any."""
        spool = self._state.spool
        frames = spool.newest_frames(SpoolState.NEW, FRAMES_AT_A_TIME)
        current_key = spool.note(SpoolNote.MEASURING_KEY)
        if not frames or not current_key:
            return False
        tasks = [self._task_for(frame, current_key) for frame in frames]
        for frame, future in zip(frames, in_threads(self._measure, tasks), strict=True):
            spool.move([frame], SpoolState.MEASURED, future.result())
            self._state.to_send.set()
        return True

    def _task_for(self, frame: SpooledFrame, current_key: str) -> _MeasuringTask:
        # The server names another key for a frame from before a change of the set-up.
        asked_for = frame.measurement
        measuring_key = asked_for.measuring_key if asked_for else current_key
        key = MeasuringKey.parse(measuring_key)
        for quantity, extractor in key.extractors.items():
            if not _can_measure(quantity, extractor):
                raise NotAllowed(
                    "This agent measures differently from the server. Give both one version."
                )
        setup = replace(self._fetch_setup(key.setup_id), pretrained=key.pretrained)
        if PSD.name in key.extractors:
            setup = replace(setup, network=key.extractors[PSD.name])
        return _MeasuringTask(frame, measuring_key, setup, list(key.extractors))

    def _measure(self, task: _MeasuringTask) -> PackedMeasurement:
        data = self._state.spool.image(task.frame)
        measurement, image_size = measure_file(data, task.setup, task.quantities)
        return PackedMeasurement(
            measuring_key=task.measuring_key,
            features={name: zlib.compress(data) for name, data in measurement.features.items()},
            refusals=measurement.refusals,
            trouble=measurement.trouble,
            image_size=image_size,
        )


def _can_measure(name: str, extractor: int) -> bool:
    quantity = QUANTITIES.get(name)
    if quantity is None:
        return False
    if quantity.is_curve:
        # Every outline network so far is still shipped. Other quantities have one way each.
        return 1 <= extractor <= quantity.extractor
    return extractor == quantity.extractor
