"""New details for stored samples, which cannot be hidden as new rows are.

So they wait in a temporary table, and one statement hands them all over. Only its own connection
sees that table, and filling it takes no lock.
"""

from collections.abc import Sequence

from django.db import connection

from beltlab.lab.chunks import chunks_of
from beltlab.lab.inserting import column_names, prepare_insert
from beltlab.lab.models import Sample
from beltlab.lab.sample_details import DETAIL_FIELDS

WAITING = "lab_new_details"
STORED = Sample._meta.db_table
CACHE_KIB = 256 * 1024
"""With its usual 2 MB, SQLite writes changed pages early and reads them again, all in the lock."""
IS_SAME_SAMPLE = f"{WAITING}.id = {STORED}.id"


class NewDetails:
    def __init__(self) -> None:
        self._has_table = False
        self._sample_count = 0
        self._columns: list[str] = []
        self._usual_cache_size: int | None = None

    def keep_ready(self, samples: Sequence[Sample]) -> None:
        """Keep what differs from the stored: each further row or column costs time in the lock."""
        if not samples:
            return
        details = [field for field in Sample._meta.concrete_fields if field.name in DETAIL_FIELDS]
        fields = [Sample._meta.pk, *details]
        no_rows = f"SELECT {column_names(fields)} FROM {STORED} LIMIT 0"
        _execute(f"DROP TABLE IF EXISTS {WAITING}")
        _execute(f"CREATE TEMPORARY TABLE {WAITING} AS {no_rows}")
        self._has_table = True
        for chunk in chunks_of(samples):
            prepare_insert(WAITING, fields, chunk).run()

        columns = [field.attname for field in details]
        all_same = " AND ".join(map(_is_same, columns))
        same_row = f"SELECT 1 FROM {STORED} WHERE {IS_SAME_SAMPLE} AND {all_same}"
        unchanged_count = _execute(f"DELETE FROM {WAITING} WHERE EXISTS ({same_row})")
        self._sample_count = len(samples) - unchanged_count
        self._columns = _changed_among(columns)
        if connection.vendor == "sqlite":
            (self._usual_cache_size,) = _first_row("PRAGMA cache_size")
            _execute(f"PRAGMA cache_size = -{CACHE_KIB}")

    def hand_over(self) -> bool:
        """Update the samples, and wait for nobody. Returns False if someone else has any of them.

        The caller then rolls its transaction back.
        """
        if not self._columns:
            return not self._sample_count
        settings = ", ".join(f"{column} = {WAITING}.{column}" for column in self._columns)
        change = f"{STORED} SET {settings} FROM {WAITING} WHERE {IS_SAME_SAMPLE}"
        if connection.vendor == "sqlite":
            # An error ends the whole transaction, so the statement needs no journal of its own.
            return _execute(f"UPDATE OR FAIL {change}") == self._sample_count

        samples = f"SELECT id FROM {STORED} WHERE id IN (SELECT id FROM {WAITING})"
        if _execute(f"{samples} FOR NO KEY UPDATE SKIP LOCKED") < self._sample_count:
            return False
        _execute(f"UPDATE {change}")
        connection.check_constraints()  # Now, and not at the commit under the plant's lock.
        return True

    def discard(self) -> None:
        if self._usual_cache_size is not None:
            _execute(f"PRAGMA cache_size = {self._usual_cache_size}")
        if self._has_table:
            _execute(f"DROP TABLE {WAITING}")


def _changed_among(columns: list[str]) -> list[str]:
    counts = [f"COUNT(CASE WHEN {_is_same(column)} THEN NULL ELSE 1 END)" for column in columns]
    both = f"{WAITING}, {STORED} WHERE {IS_SAME_SAMPLE}"
    changes = _first_row(f"SELECT {', '.join(counts)} FROM {both}")
    return [column for column, count in zip(columns, changes, strict=True) if count]


def _is_same(column: str) -> str:
    """Spell IS NOT DISTINCT FROM, which SQLite lacks before 3.39."""
    new = f"{WAITING}.{column}"
    old = f"{STORED}.{column}"
    return f"({new} = {old} OR ({new} IS NULL AND {old} IS NULL))"


def _first_row(sql: str) -> tuple[int, ...]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return tuple(cursor.fetchone())


def _execute(sql: str) -> int:
    """Returns how many rows it met."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.rowcount
