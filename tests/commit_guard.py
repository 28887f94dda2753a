"""Fails any job that stores a file while it holds the write lock. A storage can take seconds."""

from contextlib import contextmanager
from contextvars import ContextVar

import pytest
from django.core.files.storage import Storage

from beltlab.databases.steps import short_step

is_committing = ContextVar("is_committing", default=False)
save = Storage.save


@contextmanager
def noted_commit():
    token = is_committing.set(True)
    try:
        with short_step():
            yield
    finally:
        is_committing.reset(token)


def save_unless_committing(storage, name, *args, **kwargs):
    assert not is_committing.get(), f"A job's commit stores {name}."
    return save(storage, name, *args, **kwargs)


@pytest.fixture
def commits_store_no_files(monkeypatch):
    monkeypatch.setattr("beltlab.jobs.leases.short_step", noted_commit)
    monkeypatch.setattr(Storage, "save", save_unless_committing)
