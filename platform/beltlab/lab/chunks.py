"""Long work on a plant's samples, cut into transactions between which others get their turn."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from beltlab.accounts.models import Plant
from beltlab.databases.steps import Item, in_chunks, short_step

ROWS_A_TRANSACTION = 1000
"""With the widest table's columns, this stays under SQLite's 32,766 values a statement."""
LISTS_A_TRANSACTION = 10
"""For rows that each hold a whole chunk's list."""


def chunks_of(rows: Iterable[Item]) -> Iterator[list[Item]]:
    return in_chunks(rows, ROWS_A_TRANSACTION)


@contextmanager
def turn_at(plant: Plant) -> Iterator[None]:
    """Open a short transaction under the plant's lock."""
    with short_step():
        plant.lock()
        yield
