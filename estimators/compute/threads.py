"""Several frames at once: while one is in the network, others are decoded and measured."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """Count the processor cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


MOST_THREADS = 12
THREADS = min(cores(), MOST_THREADS)
PIXELS_AT_ONCE = 80_000_000
"""As many as the largest image has, so that no number of threads needs more memory than it."""

# A network uses the whole processor or card. Threads take turns at it, and do their other work
# meanwhile.
network_lock = threading.Lock()

# Once a block of this size has been freed, glibc keeps smaller ones instead of giving them back.
# Else fresh pages for each temporary array take a quarter of a small frame's time.
bytes(31 * 2**20)


class PixelBudget:
    """Lets threads work side by side only on as many pixels as fit. A larger image runs alone."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._in_use = 0
        self._changed = threading.Condition()
        self._first_in_line = threading.Lock()  # Or small images could pass a large one for ever.

    @contextmanager
    def room_for(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._most)
        with self._first_in_line, self._changed:
            self._changed.wait_for(lambda: self._in_use + pixels <= self._most)
            self._in_use += pixels
        try:
            yield
        finally:
            with self._changed:
                self._in_use -= pixels
                self._changed.notify_all()


pixel_budget = PixelBudget(PIXELS_AT_ONCE)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Future[Result]]:
    """Do `work` on each item in a thread, and yield the futures in the items' order.

    Only a few are under way at once, so memory does not grow with the number of items.
    Pillow, OpenCV, numpy and the networks all let go of the interpreter's lock.
    """
    with ThreadPoolExecutor(THREADS) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > THREADS:
                yield started.popleft()
        yield from started
