"""The services that the tests run on: the embedded ones, or those that BELTLAB_TEST_* name."""

import os
from contextlib import contextmanager
from uuid import uuid4

import psycopg
import redis

NAMES = ("DATABASE_URL", "BROKER_URL", "S3_URL", "S3_ACCESS_KEY", "S3_SECRET_KEY")


def variables(slot, given=os.environ):
    """Give Beltlab's variables, with a bucket's folder and a Valkey database of the test's own.

    Each process of pytest has slot 0 for itself and slot 1 for the server that a test starts.
    """
    values = {f"BELTLAB_{name}": given.get(f"BELTLAB_TEST_{name}", "") for name in NAMES}
    broker_url = values["BELTLAB_BROKER_URL"]
    if broker_url:
        process = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
        values["BELTLAB_BROKER_URL"] = _with_database(broker_url, 1 + 2 * process + slot)
    if values["BELTLAB_S3_URL"]:
        values["BELTLAB_S3_URL"] += f"/{uuid4().hex}"
    return values


@contextmanager
def empty_site(given=os.environ):
    """Give the variables for a server of a test's own, with nothing in its services."""
    values = variables(1, given)
    broker_url = values["BELTLAB_BROKER_URL"]
    if broker_url:
        with redis.from_url(broker_url) as valkey:
            valkey.flushdb()
    database_url = values["BELTLAB_DATABASE_URL"]
    if not database_url:
        yield values
        return
    name = f"beltlab_{uuid4().hex}"
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield values | {"BELTLAB_DATABASE_URL": _with_database(database_url, name)}
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _with_database(url, database):
    server, _ = url.rsplit("/", 1)
    return f"{server}/{database}"
