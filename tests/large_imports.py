"""A lab file that takes many transactions, and ways to step in between them."""

from contextlib import contextmanager

from django.db import connection, transaction

from beltlab.backups.files import delete_folder, named_files, stored_files
from beltlab.lab import revising
from beltlab.lab.models import (
    LabImport,
    LabResult,
    Posting,
    Sample,
    SampleChange,
    Submission,
    valid_results,
)
from tests.lab_results import use_tiny_chunks

POSTED = (LabImport, Sample, LabResult, SampleChange, Submission)
LARGE = """sample,mass_g,sampled_at
A,11,
B,20,2026-03-02 10:00:00
C,30,2026-03-02 11:00:00
D,40,
E,50,"""
"""It corrects a result, gives a stored sample its time, and brings new samples."""
BEFORE = {"A": 10, "B": 20}
AFTER = {"A": 11, "B": 20, "C": 30, "D": 40, "E": 50}


def start_with_a_small_file(site, monkeypatch):
    """Import `BEFORE`, and make every later file a large one."""
    delete_folder(str(site.organisation.pk))  # An earlier test may have had the same id.
    source = site.lab("sample,mass_g\nA,10\nB,20")
    use_tiny_chunks(monkeypatch, rows=2)
    return source


def import_large(site):
    return site.lab(LARGE, changed="correction", reason="Weighed again.")


def undo(source):
    revising.undo_import(source, "Ann", "Wrong file.")


def masses():
    results = valid_results().values_list("sample__code", "mass_g")
    assert len(results) == len(dict(results))
    return dict(results)


def shown_rows():
    return [list(model.objects.order_by("pk").values()) for model in POSTED]


def has_leftovers(site):
    if any(model.including_hidden.count() > model.objects.count() for model in POSTED):
        return True
    if Posting.objects.filter(published_at=None).exists():
        return True
    lab_files = stored_files(f"{site.organisation.pk}/lab/{site.plant.pk}")
    return not named_files(site.organisation.pk).issuperset(lab_files)


@contextmanager
def after_each_commit(action):
    """Call the action between the block's transactions, but not between its own."""
    is_due = is_acting = False

    def act():
        nonlocal is_due, is_acting
        if not is_due:
            return
        is_due, is_acting = False, True
        try:
            action()
        finally:
            is_acting = False

    def watch(execute, *details):
        nonlocal is_due
        if connection.in_atomic_block and not is_acting:
            is_due = True
            transaction.on_commit(act)
        return execute(*details)

    with connection.execute_wrapper(watch):
        yield


def has_hidden_results():
    return LabResult.including_hidden.count() > LabResult.objects.count()


@contextmanager
def halfway(action):
    """Call the action once, as soon as the first hidden results are in."""
    outcomes = []

    def act_once():
        if not outcomes and has_hidden_results():
            outcomes.append(action())

    with after_each_commit(act_once):
        yield outcomes
    assert outcomes
