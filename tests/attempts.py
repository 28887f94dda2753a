"""Requests whose effects are noted and then undone, for the tests of who may reach what."""

from dataclasses import dataclass

from django.db import connection, reset_queries, transaction
from django.test.utils import CaptureQueriesContext

NAMES_OF_OUR_PLANT = rb"ours( works| film belt| crusher| melt| token|-member|-guest)"
"""Matches the names that `furnish` gives to what belongs to the plant of the site "ours"."""
HOUSEKEEPING = ("django_session", 'accounts_token" SET "last_used_at', "SAVEPOINT")


@dataclass(frozen=True)
class Attempted:
    status: int
    location: str
    body: bytes
    writes: list[str]
    """The SQL that changed something, without that which any request may cause."""

    @property
    def is_sent_to_sign_in(self):
        return "sign-in" in self.location


def attempt(client, method, url, data=None):
    reset_queries()
    with transaction.atomic():
        with CaptureQueriesContext(connection) as queries:
            answer = getattr(client, method)(url, data)
            body = b"".join(answer.streaming_content) if answer.streaming else answer.content
        transaction.set_rollback(True)
    client.cookies.pop("messages", None)
    writes = [query["sql"] for query in queries if _is_a_write(query["sql"])]
    return Attempted(answer.status_code, answer.get("Location", ""), body, writes)


def _is_a_write(sql):
    if any(part in sql for part in HOUSEKEEPING):
        return False
    return sql.startswith(("INSERT", "UPDATE", "DELETE"))
