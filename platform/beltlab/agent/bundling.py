"""How many waiting images go into one request: as many as the link carries in a moment."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from beltlab.agent.spool_rows import SpooledFrame

BUNDLE_S = 1.0
"""A live frame waits for the request that is under way, and so for about this long."""
MOST_BUNDLE_BYTES = 1_000_000
"""Under what nginx lets through by default. With larger images, a request costs little anyway."""
PAUSE_S = 60


class Bundling:
    def __init__(self) -> None:
        self._room_bytes = 0.0
        self._paused_until = time.perf_counter()

    def pause(self) -> None:
        """Have frames go one at a time for a while."""
        self._paused_until = time.perf_counter() + PAUSE_S

    def first_that_fit(self, frames: Sequence[SpooledFrame]) -> list[SpooledFrame]:
        """Give the frames for the next request. The first one goes in any case."""
        if time.perf_counter() < self._paused_until:
            return list(frames[:1])
        bundle: list[SpooledFrame] = []
        size_bytes = 0
        for frame in frames:
            size_bytes += frame.size_bytes
            if bundle and size_bytes > self._room_bytes:
                break
            bundle.append(frame)
        return bundle

    @contextmanager
    def timing(self, frames: Sequence[SpooledFrame]) -> Iterator[None]:
        """Learn the link's speed from sending these. If the block raises, one frame goes next."""
        self._room_bytes = 0
        started_at = time.perf_counter()
        yield
        spent_s = max(time.perf_counter() - started_at, 1e-6)
        bytes_a_second = sum(frame.size_bytes for frame in frames) / spent_s
        self._room_bytes = min(BUNDLE_S * bytes_a_second, MOST_BUNDLE_BYTES)
