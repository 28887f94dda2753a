"""One signal over time, with gaps where it is not known. Times are whole milliseconds."""

from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    start_ms: int
    end_ms: int
    mean: float


class Track:
    def __init__(self) -> None:
        self._spans: deque[Span] = deque()

    def add(self, start_ms: int, end_ms: int, mean: float) -> None:
        """Add a span that begins no earlier than the last one ends."""
        if end_ms > start_ms:
            self._spans.append(Span(start_ms, end_ms, mean))

    def mean(self, start_ms: int, end_ms: int) -> float | None:
        """Give the mean over this time, or None if any of it is in a gap."""
        covered_ms = 0
        weighted = 0.0
        for span in self._spans:
            if span.start_ms >= end_ms:
                break
            overlap_ms = max(min(span.end_ms, end_ms) - max(span.start_ms, start_ms), 0)
            covered_ms += overlap_ms
            weighted += overlap_ms * span.mean
        if covered_ms < end_ms - start_ms:
            return None
        return weighted / covered_ms

    def first_change_ms(self) -> int | None:
        """Give the time at which the value first differs from that of the oldest span."""
        for span in self._spans:
            if span.mean != self._spans[0].mean:
                return span.start_ms
        return None

    def forget_until(self, time_ms: int) -> None:
        while self._spans and self._spans[0].end_ms <= time_ms:
            self._spans.popleft()
