"""The plants at work: the hours before the demo was started, and each frame from then on."""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from time import sleep

import numpy as np
from django.utils import timezone

from beltlab.demo.cameras import DemoPhoto
from beltlab.demo.feeding import send_lab_file, start_batch_for, take_sample
from beltlab.demo.plants import PLANTS, DemoPlant
from beltlab.frames.intake import is_busy, receive
from beltlab.streams.models import Stream
from estimators.belt.waits import LONGEST_USUAL_WAIT_S
from estimators.errors import BadInput

log = logging.getLogger(__name__)

LIVE_EVERY = timedelta(seconds=10)
PAST_EVERY = timedelta(seconds=LONGEST_USUAL_WAIT_S)
"""The fewest frames that leave no gap in a belt's record."""
PAST = timedelta(hours=8)
"""A whole shift."""
PAST_AT_ONCE = timedelta(minutes=24)
PAST_FRAMES_A_TURN = 4
"""A belt's earlier hours follow at this pace, beside its live frames."""
NOW = timedelta(0)


class LivePlant:
    """Plays a plant's story into its stream. `clock` is always a time of that story."""

    def __init__(self, demo: DemoPlant, stream: Stream) -> None:
        self._demo = demo
        self._story = demo.story
        self._stream_id = stream.pk
        self._started_at = timezone.now()
        # Each start has pictures of its own, so no model meets one that it has learnt from.
        self._seed = [demo.seed, stream.frames.count()]
        self._unsent_past: list[timedelta] = []

    def catch_up(self) -> None:
        """Send the past shift's batches and samples, and a belt's latest frames."""
        stream = Stream.objects.get(pk=self._stream_id)
        photos_by_code = {}
        for clock in self._gaps_in_past(stream):
            time = self._started_at + clock
            self._start_batch_if_due(stream, clock, time)
            if self._story.samples.is_on(clock):
                photo = self._photo_at(clock)
                photos_by_code[take_sample(stream, photo, time)] = photo
            elif self._has_frame(stream, clock):
                self._unsent_past.append(clock)
        self._send_results(stream, photos_by_code)
        at_once = [clock for clock in self._unsent_past if clock >= -PAST_AT_ONCE]
        self._send_past(stream, len(at_once) if stream.is_belt else len(self._unsent_past))

    def take_turn(self, clock: timedelta) -> None:
        """Do what is due now. A slow machine slows the story down, and skips none of it."""
        stream = Stream.objects.filter(pk=self._stream_id).first()
        if stream is None:
            return  # A visitor has deleted it.
        has_room = not is_busy(stream)
        now = timezone.now()
        self._start_batch_if_due(stream, clock, now)
        if self._story.samples.is_on(clock):
            photo = self._photo_at(clock)
            self._send_results(stream, {take_sample(stream, photo, now): photo})
        elif self._has_frame(stream, clock):
            self._send_frame(stream, clock, now)
        if has_room:
            self._send_past(stream, PAST_FRAMES_A_TURN)

    def _gaps_in_past(self, stream: Stream) -> list[timedelta]:
        """List the times that an earlier run has left without a frame, the oldest first."""
        frames = stream.frames.filter(captured_at__gt=self._started_at - PAST - PAST_EVERY)
        times = frames.order_by("captured_at").values_list("captured_at", flat=True)
        taken = [time - self._started_at for time in times]
        clocks = [-steps * PAST_EVERY for steps in range(PAST // PAST_EVERY, 0, -1)]
        if not stream.is_belt:
            return [clock for clock in [*clocks, NOW] if not taken or clock > taken[-1]]
        return [*(clock for clock in clocks if not _has_any_near(taken, clock)), NOW]

    def _has_frame(self, stream: Stream, clock: timedelta) -> bool:
        """Tell whether a photo is taken then: always on a belt, and in a cabinet once a melt."""
        return stream.is_belt or self._starts_batch(clock)

    def _starts_batch(self, clock: timedelta) -> bool:
        return self._story.batches is not None and self._story.batches.is_on(clock)

    def _start_batch_if_due(self, stream: Stream, clock: timedelta, time: datetime) -> None:
        # A batch that was dated back across frames would take them from the one that has them.
        if self._starts_batch(clock) and not stream.frames.filter(captured_at__gte=time).exists():
            start_batch_for(stream, self._demo, time)

    def _send_past(self, stream: Stream, frames: int) -> None:
        """Send up to so many of the frames that are lacking, the newest first."""
        for _ in range(min(frames, len(self._unsent_past))):
            clock = self._unsent_past.pop()
            self._send_frame(stream, clock, self._started_at + clock)

    def _send_frame(self, stream: Stream, clock: timedelta, time: datetime) -> None:
        receive(stream, self._photo_at(clock).as_upload("simulated-live.jpg"), time)

    def _send_results(self, stream: Stream, photos_by_code: dict[str, DemoPhoto]) -> None:
        if photos_by_code:
            send_lab_file(stream, self._demo, f"up-to-{max(photos_by_code)}", photos_by_code)

    def _photo_at(self, clock: timedelta) -> DemoPhoto:
        loaded_at = self._story.loaded_at(clock)
        rng = self._rng_at(loaded_at)
        photo = self._demo.camera(rng, self._story.conditions_at(loaded_at, rng))
        if loaded_at == clock:
            return photo
        return photo.taken_again(self._rng_at(clock))

    def _rng_at(self, clock: timedelta) -> np.random.Generator:
        seconds = int(clock.total_seconds())
        return np.random.default_rng([*self._seed, abs(seconds), 1 if seconds < 0 else 2])


def _has_any_near(in_order: Sequence[timedelta], clock: timedelta) -> bool:
    reach = PAST_EVERY / 2
    return bisect_left(in_order, clock - reach) < bisect_left(in_order, clock + reach)


def start_plants(stream_ids: dict[str, int]) -> list[LivePlant]:
    """Bring each plant up to the present. `stream_ids` are by the plants' original names."""
    plants = []
    for demo in PLANTS:
        for stream in Stream.objects.filter(pk=stream_ids[demo.name]):
            plant = LivePlant(demo, stream)
            with suppress(BadInput):  # A visitor has changed it so that it takes no frames.
                plant.catch_up()
            plants.append(plant)
    return plants


def keep_streaming(plants: Sequence[LivePlant]) -> None:
    """Let the plants take turns, for as long as the demo runs."""
    for turn in count(1):
        if not plants:
            return
        for plant in plants:
            try:
                plant.take_turn(turn * LIVE_EVERY)
            except BadInput as refusal:
                log.debug("A simulated frame was not taken: %s", refusal)
            except Exception:
                log.exception("A simulated plant has missed its turn")
            sleep(LIVE_EVERY.total_seconds() / len(plants))
