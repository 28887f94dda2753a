"""How many frames a spool has in each state, and their size, without asking its file each time."""

import sqlite3
from collections import Counter

from beltlab.agent.spool_file import DamagedRow
from beltlab.agent.spool_rows import SpoolState


class SpoolCounts:
    def __init__(self) -> None:
        self.frames = Counter[str]()
        self.size_bytes = Counter[str]()

    def recount(self, db: sqlite3.Connection) -> None:
        # Aside, since other threads read the counts without waiting for their turn.
        frames = Counter[str]()
        sizes = Counter[str]()
        query = "SELECT state, COUNT(*), SUM(size) FROM frames GROUP BY state"
        for state, count, size_bytes in db.execute(query):
            if state not in list(SpoolState) or not isinstance(size_bytes, int):
                raise DamagedRow
            frames[state] = count
            sizes[state] = size_bytes
        self.frames = frames
        self.size_bytes = sizes

    def count_in(self, state: SpoolState, size_bytes: int) -> None:
        self.frames[state] += 1
        self.size_bytes[state] += size_bytes

    def count_out(self, state: SpoolState, size_bytes: int) -> None:
        self.frames[state] -= 1
        self.size_bytes[state] -= size_bytes
