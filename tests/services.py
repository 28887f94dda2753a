"""The services that the tests run on: the embedded ones, or those that BELTLAB_TEST_* name."""

import os
from contextlib import contextmanager
from uuid import uuid4

import psycopg
import redis

NAMES = ("DATABASE_URL", "BROKER_URL", "S3_URL", "S3_ACCESS_KEY", "S3_SECRET_KEY")


def variables(slot, given=os.environ):
    """With a folder of the bucket, and a database of Valkey's, that no other test is using.

    Each process of pytest has slot 0 for itself and slot 1 for the server that a test starts.
    """
    found = {f"BELTLAB_{name}": given.get(f"BELTLAB_TEST_{name}", "") for name in NAMES}
    if url := found["BELTLAB_BROKER_URL"]:
        process = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
        found["BELTLAB_BROKER_URL"] = f"{url.rsplit('/', 1)[0]}/{1 + 2 * process + slot}"
    if found["BELTLAB_S3_URL"]:
        found["BELTLAB_S3_URL"] += f"/{uuid4().hex}"
    return found


@contextmanager
def empty_site(given=os.environ):
    """The variables for a server of a test's own."""
    found = variables(1, given)
    if url := found["BELTLAB_BROKER_URL"]:
        with redis.from_url(url) as valkey:
            valkey.flushdb()
    if not (url := found["BELTLAB_DATABASE_URL"]):
        yield found
        return
    name = f"beltlab_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield found | {"BELTLAB_DATABASE_URL": f"{url.rsplit('/', 1)[0]}/{name}"}
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
