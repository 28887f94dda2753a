"""PostgreSQL's limit on connections."""

import threading
from uuid import uuid4

import pytest
from django.db import OperationalError, connection, connections

from beltlab.jobs import leases
from beltlab.jobs.outages import is_outage
from beltlab.runtime import connections as counting


def test_a_sign_of_life_holds_no_connection_until_the_next(transactional_db, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_EVERY_S", 0.01)
    was_connected = []
    twice = threading.Event()

    def sign_of_life():
        was_connected.append(connection.connection is not None)
        connection.ensure_connection()
        if len(was_connected) == 2:
            twice.set()

    with leases.repeating(sign_of_life):
        assert twice.wait(60)
    assert not any(was_connected)


@pytest.fixture
def connect(transactional_db):
    """A function that connects as a user who may have five connections."""
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no limit")
    user = f"user_{uuid4().hex}"
    connection.cursor().execute(f"CREATE USER {user} CONNECTION LIMIT 5")
    opened = []

    def as_that_user():
        another = connections["default"].copy()
        another.settings_dict["USER"] = user
        another.ensure_connection()
        opened.append(another)
        return another

    yield as_that_user
    for another in opened:
        another.close()
    connection.cursor().execute(f"DROP USER {user}")


def test_the_check_warns_before_connections_run_out_which_is_an_outage(connect, monkeypatch):
    monkeypatch.setattr(counting, "connection", connect())
    assert counting.count_connections().in_words().startswith("ok, ")
    for _ in range(4):
        connect()
    count = counting.count_connections()
    assert count.are_nearly_used_up
    assert "5 of 5 in use. Raise the user's CONNECTION LIMIT" in count.in_words()
    with pytest.raises(OperationalError, match="too many connections") as raised:
        connect()
    assert is_outage(raised.value)
