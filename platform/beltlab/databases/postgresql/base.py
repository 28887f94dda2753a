from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.pq import Format

from beltlab.databases.long_writes import TimesWrites


class DatabaseWrapper(TimesWrites, base.DatabaseWrapper):
    def create_cursor(self, name: str | None = None) -> Any:
        """Have psycopg read times in C, and not Django in Python. The session's zone is UTC."""
        cursor = super().create_cursor(name)
        loader = psycopg.adapters.get_loader(base.TIMESTAMPTZ_OID, Format.TEXT)
        cursor.adapters.register_loader(base.TIMESTAMPTZ_OID, loader)
        return cursor
