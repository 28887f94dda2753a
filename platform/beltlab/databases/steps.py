"""Long work as many short transactions, between which others get their turn.

PostgreSQL queues those who wait for a lock. SQLite does not: they sleep and look again, after
1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50 and from then on 100 ms (`sqliteDefaultBusyCallback`). One
transaction straight after another would shut them out for as long as the work lasts.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from django.db import connection, transaction

LONGEST_PAUSE_S = 0.12

Item = TypeVar("Item")


class _Pause(threading.local):
    ends_at = 0.0


_pause = _Pause()


@contextmanager
def short_step() -> Iterator[None]:
    """Open a transaction, once the lock has been free for as long as the last step held it.

    Nobody sleeps much longer than they have waited so far, so all have looked again by then.
    """
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(max(0, _pause.ends_at - time.monotonic()))
    with transaction.atomic():
        locked_at = time.monotonic()
        yield
    now = time.monotonic()
    _pause.ends_at = now + min(now - locked_at, LONGEST_PAUSE_S)


def in_chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
