"""How near PostgreSQL is to refusing connections."""

from typing import NamedTuple

from django.db import connection

NEAR_FROM_SHARE = 0.8
"""Busy workers open a second connection for a moment, and web threads open theirs on demand."""

# The server, the database and the user each have a limit. The last two are -1 if none is set.
USED_AND_ALLOWED = """
    SELECT
        (SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL),
        current_setting('max_connections')::int
            - current_setting('superuser_reserved_connections')::int,
        'max_connections'
    UNION ALL SELECT
        (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()),
        datconnlimit,
        'the database''s CONNECTION LIMIT'
    FROM pg_database WHERE datname = current_database() AND datconnlimit > 0
    UNION ALL SELECT
        (SELECT count(*) FROM pg_stat_activity WHERE usename = session_user),
        rolconnlimit,
        'the user''s CONNECTION LIMIT'
    FROM pg_roles WHERE rolname = session_user AND rolconnlimit > 0
"""


class Connections(NamedTuple):
    used: int
    allowed: int
    setting: str

    @property
    def are_nearly_used_up(self) -> bool:
        return self.used >= NEAR_FROM_SHARE * self.allowed

    def in_words(self) -> str:
        count = f"{self.used} of {self.allowed} in use"
        if self.are_nearly_used_up:
            return f"{count}. Raise {self.setting} in PostgreSQL, or run fewer processes."
        return f"ok, {count}"


def count_connections() -> Connections | None:
    """Count them against the limit that is nearest. None for SQLite, which has no limit."""
    if connection.vendor != "postgresql":
        return None
    with connection.cursor() as cursor:
        cursor.execute(USED_AND_ALLOWED)
        counts = [Connections(*row) for row in cursor.fetchall()]
    return max(counts, key=lambda count: count.used / count.allowed)
