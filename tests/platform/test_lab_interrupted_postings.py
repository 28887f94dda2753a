"""A large import or undo that is killed, or runs out of room, leaves all or nothing."""

import os
import signal
from functools import partial
from itertools import count
from multiprocessing import get_context

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import OperationalError, connection
from django.utils import timezone

from beltlab.backups.auditing import audit_storage
from beltlab.backups.files import delete_folder
from beltlab.lab import revising
from beltlab.lab.models import (
    LabImport,
    Posting,
    Sample,
    valid_results,
)
from beltlab.lab_reader.results import Reading
from beltlab.pipeline.timetable import ask_for_clearing
from tests.large_imports import (
    AFTER,
    BEFORE,
    after_each_commit,
    halfway,
    has_hidden_results,
    has_leftovers,
    import_large,
    masses,
    shown_rows,
    start_with_a_small_file,
    undo,
)
from tests.plants import drain

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def first_file(site, monkeypatch):
    return start_with_a_small_file(site, monkeypatch)


def run_until_killed(work, commits):
    """Do the work in a process that is killed after so many commits. Returns whether it was."""
    numbers = count(1)

    def die_in_time():
        if next(numbers) == commits:
            os.kill(os.getpid(), signal.SIGKILL)

    def run():
        with after_each_commit(die_in_time):
            work()

    connection.close()
    process = get_context("fork").Process(target=run)
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL


def let_postings_lapse():
    Posting.objects.exclude(alive_until=None).update(alive_until=timezone.now())


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_kill_after_any_transaction_leaves_all_or_nothing_and_a_worker_clears_up(site):
    steps = [(partial(import_large, site), AFTER), (lambda: undo(LabImport.objects.last()), BEFORE)]
    for work, expected in steps:
        before = shown_rows()
        for commits in count(1):
            assert run_until_killed(work, commits)
            if shown_rows() != before:
                break
            assert has_leftovers(site)
            let_postings_lapse()
            ask_for_clearing()
            drain()
            assert shown_rows() == before
            assert not has_leftovers(site)
        assert commits > 5
        assert masses() == expected
        assert (Sample.objects.get(code="B").sampled_at is not None) == (expected == AFTER)
        assert not has_leftovers(site)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_what_a_kill_has_left_hinders_neither_a_correction_nor_the_next_import(site):
    for commits in count(6):
        assert run_until_killed(partial(import_large, site), commits)
        if has_hidden_results():
            break
        let_postings_lapse()
    result = valid_results().get(sample__code="A")
    revising.correct(result, Reading("A", "scale", mass_g=12), "Ann", "Misread.")
    assert masses() == {"A": 12, "B": 20}

    let_postings_lapse()
    import_large(site)
    assert masses() == AFTER
    assert not has_leftovers(site)


def test_a_disk_that_fills_at_the_very_end_leaves_nothing(site):
    def fail_to_publish(execute, sql, *details):
        if sql.startswith('UPDATE "lab_labimport"'):
            raise OperationalError("database or disk is full")
        return execute(sql, *details)

    before = shown_rows()
    with connection.execute_wrapper(fail_to_publish), pytest.raises(OperationalError):
        import_large(site)
    assert shown_rows() == before
    assert not has_leftovers(site)


def test_a_store_without_room_leaves_nothing(site, monkeypatch):
    def refuse(*arguments):
        raise OSError("No space left on device")

    before = shown_rows()
    monkeypatch.setattr(default_storage, "save", refuse)
    with pytest.raises(OSError, match="No space"):
        import_large(site)
    assert shown_rows() == before
    assert not has_leftovers(site)


def test_a_backup_taken_halfway_restores_to_nothing_of_it(site, beltlab):
    before = shown_rows()
    with halfway(lambda: beltlab("backup", "site.tar").status) as statuses:
        import_large(site)
    assert statuses == [0]

    call_command("flush", interactive=False)
    for folder in default_storage.listdir("")[0]:
        delete_folder(folder)
    assert beltlab("restore", "site.tar").status == 0
    assert has_hidden_results()
    assert shown_rows() == before
    assert not audit_storage(deep=True, remove_spare=False).missing
    let_postings_lapse()
    import_large(site)
    assert masses() == AFTER
    assert not has_leftovers(site)
