"""Long work on a plant's samples, cut into transactions between which others get their turn."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from django.db import connection, transaction

from beltlab.accounts.models import Plant

ROWS_A_TRANSACTION = 1000
"""With the widest table's columns, this stays under SQLite's 32,766 values a statement."""
LISTS_A_TRANSACTION = 10
"""For rows that each hold a whole chunk's list."""
LONGEST_PAUSE_S = 0.12
"""SQLite keeps no queue: whoever waits for its lock looks again, at least every 0.1 s."""

Item = TypeVar("Item")


def in_chunks(items: Iterable[Item], size: int | None = None) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size or ROWS_A_TRANSACTION)):
        yield chunk


class Turns:
    """Transactions under the plant's lock, which is then left free for as long as it was held."""

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._next_at = 0.0

    @contextmanager
    def take(self) -> Iterator[None]:
        if not connection.in_atomic_block:
            time.sleep(max(0, self._next_at - time.monotonic()))
        with transaction.atomic():
            self._plant.lock()
            locked_at = time.monotonic()
            yield
        now = time.monotonic()
        self._next_at = now + min(now - locked_at, LONGEST_PAUSE_S)
