"""The threads that run Django, shared out among those who ask."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

THREADS = 16
"""Each keeps a connection to the database."""
THREADS_FOR_ONE_ADDRESS = 4
"""So that a tenant's PDFs leave room for its own pages and cameras."""

T = TypeVar("T")
Party = int | str
"""An organisation's id, or the name of a group of callers who have none."""


class Lane(NamedTuple):
    """One party's requests to one address, whatever ids it holds. They go in order of arrival."""

    party: Party
    address: str


class _Waiter(NamedTuple):
    lane: Lane
    turn: asyncio.Future[None]


class SharedThreads:
    """A party gets another thread only while it holds fewer than are free.

    So one party takes at most half, a second half of the rest, and so on. This is the dynamic
    threshold of Choudhury and Hahne (1998). Use it only from the event loop.
    """

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(THREADS, "django")
        self._free = THREADS
        self._held_by_party: Counter[Party] = Counter()
        self._held_by_lane: Counter[Lane] = Counter()
        self._waiters: list[_Waiter] = []

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        """Wait for the lane's turn, and do the work in a thread. It must not be cancelled."""
        loop = asyncio.get_running_loop()
        if self._may_take(lane):
            self._take(lane)
        else:
            waiter = _Waiter(lane, loop.create_future())
            self._waiters.append(waiter)
            await waiter.turn
        try:
            return await loop.run_in_executor(self._executor, work)
        finally:
            self._give_back(lane)
            self._wake_waiters()

    def finish(self) -> None:
        """Wait for the work that is under way."""
        self._executor.shutdown()

    def _may_take(self, lane: Lane) -> bool:
        if self._held_by_lane[lane] >= THREADS_FOR_ONE_ADDRESS:
            return False
        return self._held_by_party[lane.party] < self._free

    def _take(self, lane: Lane) -> None:
        self._free -= 1
        self._held_by_party[lane.party] += 1
        self._held_by_lane[lane] += 1

    def _give_back(self, lane: Lane) -> None:
        self._free += 1
        # Unlike a plain decrement, this forgets a key at zero.
        self._held_by_party -= Counter([lane.party])
        self._held_by_lane -= Counter([lane])

    def _wake_waiters(self) -> None:
        """Give free threads to those who hold fewest, and among them to the first that came."""
        while allowed := [waiter for waiter in self._waiters if self._may_take(waiter.lane)]:
            chosen = min(allowed, key=self._holdings)
            self._waiters.remove(chosen)
            self._take(chosen.lane)
            chosen.turn.set_result(None)

    def _holdings(self, waiter: _Waiter) -> tuple[int, int]:
        return self._held_by_party[waiter.lane.party], self._held_by_lane[waiter.lane]
