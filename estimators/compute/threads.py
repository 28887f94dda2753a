"""Several frames at once: while one is in the network, others are decoded and measured."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """How many this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


THREADS = min(cores(), 12)

# Once a block of this size has been freed, glibc keeps smaller ones instead of giving them back.
# Else fresh pages for each temporary array take a quarter of a small frame's time.
bytes(31 * 2**20)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Future[Result]]:
    """In the items' order, with only a few under way, so memory does not grow with their number.

    Pillow, OpenCV, torch and the numba kernels all let go of the interpreter's lock.
    """
    with ThreadPoolExecutor(THREADS) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > THREADS:
                yield started.popleft()
        yield from started
