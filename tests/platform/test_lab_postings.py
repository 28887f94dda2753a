"""Large imports and undos take many transactions, and are all or nothing whatever comes between."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from threading import Event

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from beltlab.archives.importing import preview_matches
from beltlab.backups.auditing import audit_storage
from beltlab.backups.files import delete_folder, named_files, stored_files
from beltlab.lab import posting, revising
from beltlab.lab.matching import match_frames
from beltlab.lab.models import (
    LabImport,
    LabResult,
    Posting,
    Sample,
    SampleChange,
    Submission,
    valid_results,
)
from beltlab.lab.new_details import NewDetails
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.results import Reading, Rejected
from beltlab.pipeline import ask_for_clearing
from tests.lab_results import compared_lab_values, use_tiny_chunks
from tests.pictures import film
from tests.plants import MONDAY, drain

pytestmark = pytest.mark.django_db(transaction=True)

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
WEIGHING = "sample,mass_kg,from,until\n{},5,2026-03-02 {}:00,2026-03-02 {}:00"


@pytest.fixture(autouse=True)
def first_file(site, monkeypatch):
    delete_folder(str(site.organisation.pk))  # An earlier test may have had the same id.
    source = site.lab("sample,mass_g\nA,10\nB,20")
    use_tiny_chunks(monkeypatch, rows=2)
    return source


def import_large(site):
    return site.lab(LARGE, changed="correction", reason="Weighed again.")


def undo(source):
    revising.undo_import(source, "Ann", "Wrong file.")


def send_small(site, text, **delivery):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("beltlab.lab.importing.MOST_READINGS_AT_ONCE", 250)
        return site.lab(text, **delivery)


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


def test_pages_and_api_show_nothing_until_the_last_transaction(site, first_file):
    api, browser = site.api(), site.browser()
    plant = f"/api/v1/plants/{site.plant.pk}"
    pages = ["/lab/", "/samples/", f"/lab/imports/{first_file.pk}/"]
    pages += [f"/samples/{sample.pk}/" for sample in Sample.objects.all()]

    def answers():
        texts = [api.get(f"{plant}/lab-results/").getvalue()]
        texts.append(api.get(f"{plant}/lab-export/?type=csv").getvalue())
        for page in pages:
            response = browser.get(page)
            assert response.status_code == 200
            texts.append(re.sub(rb"\w{64}", b"the CSRF token", response.content))
        assert all(b"10" in text for text in texts[:2])
        return texts

    for work in (partial(import_large, site), lambda: undo(LabImport.objects.last())):
        drain()
        before = answers()
        seen = []
        with after_each_commit(lambda seen=seen: seen.append(answers())):
            work()
        *meanwhile, last = seen
        assert len(meanwhile) > 4
        assert all(each == before for each in meanwhile)
        assert last != before
    assert masses() == BEFORE
    assert Sample.objects.get(code="B").sampled_at is None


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


def test_a_correction_meanwhile_comes_first_and_the_import_builds_on_it(site):
    result = valid_results().get(sample__code="A")
    reading = Reading("A", "scale", mass_g=12)
    with halfway(partial(revising.correct, result, reading, "Ann", "Misread.")):
        import_large(site)
    history = LabResult.objects.filter(sample__code="A").order_by("pk")
    assert [each.mass_g for each in history] == [10, 12, 11]
    assert masses() == AFTER
    assert not has_leftovers(site)


def test_a_small_file_meanwhile_keeps_what_it_lists_from_being_undone(site):
    source = import_large(site)
    with halfway(partial(send_small, site, "sample,mass_g\nC,30\nZ,1")):
        undo(source)
    assert masses() == {**BEFORE, "C": 30, "Z": 1}


def test_a_photo_meanwhile_shares_its_sample_and_all_are_compared(site):
    def photograph():
        site.send(film(1).image, "D")
        site.send(film(2).image, at=MONDAY + timedelta(hours=1))
        match_frames(site.plant)
        drain()

    with halfway(photograph):
        import_large(site)
    assert Sample.objects.count() == len(AFTER)
    assert compared_lab_values() == [40, 20]


def test_other_codes_and_further_photos_do_not_make_it_start_again(site, monkeypatch):
    site.send(film(1).image, "D")
    monkeypatch.setattr(posting, "ATTEMPTS", 1)

    def go_on_working():
        site.send(film(2).image, "D", MONDAY + timedelta(seconds=1))
        send_small(site, "sample,mass_g\nZ,1")

    with halfway(go_on_working):
        import_large(site)
    assert masses() == {**AFTER, "Z": 1}
    assert Sample.objects.get(code="D").links.count() == 2


def test_a_weighing_meanwhile_is_not_overlapped(site):
    other = partial(send_small, site, WEIGHING.format("X", 10, 12))
    with halfway(other), pytest.raises(Rejected, match="overlaps"):
        site.lab(WEIGHING.format("Y", 11, 13))
    assert masses() == {**BEFORE, "X": 5000}
    assert not has_leftovers(site)


def test_samples_that_keep_changing_end_in_a_refusal(site):
    grams = count(100)

    def correct_again():
        result = valid_results().get(sample__code="A")
        revising.correct(result, Reading("A", "scale", mass_g=next(grams)), "Ann", "Misread.")

    with after_each_commit(correct_again), pytest.raises(Rejected, match="kept changing"):
        import_large(site)
    assert set(masses()) == set(BEFORE)
    assert not has_leftovers(site)


@pytest.mark.parametrize("previewed_code", ["Y", "Z"])
def test_a_preview_of_an_archive_just_before_the_end_leaves_the_imports_file(
    site, monkeypatch, previewed_code
):
    publish = posting.PostingWriter.publish
    labs = [(Path("old.csv"), f"sample,mass_g\n{previewed_code},1".encode())]

    def preview_and_publish(writer, last_step):
        monkeypatch.setattr(posting.PostingWriter, "publish", publish)
        preview_matches(site.belt, [], labs, {}, LabUpload("the test"))
        publish(writer, last_step)

    monkeypatch.setattr(posting.PostingWriter, "publish", preview_and_publish)
    source = site.lab("sample,mass_g\nZ,1")
    assert default_storage.exists(source.file.name)
    assert masses() == {**BEFORE, "Z": 1}
    assert not has_leftovers(site)


def in_own_connection(site, work):
    try:
        with site.scope():
            return work()
    finally:
        connection.close()


def test_the_same_large_file_twice_at_once_is_one_import(site):
    with ThreadPoolExecutor() as threads:
        send_again = partial(threads.submit, in_own_connection, site, partial(import_large, site))
        with halfway(send_again) as others:
            source = import_large(site)
        assert others[0].result() == source
    assert masses() == AFTER
    assert not has_leftovers(site)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has only one lock")
def test_one_who_waits_for_a_sample_with_the_plant_locked_meets_no_deadlock(site, monkeypatch):
    hand_over = NewDetails.hand_over
    has_lock = Event()
    others = []

    @transaction.atomic
    def change_purpose():
        site.plant.lock()
        has_lock.set()
        revising.set_purpose(Sample.objects.get(code="B"), "check-standard", "Ann", "It was.")

    def hand_over_and_be_met(details):
        has_updated = hand_over(details)
        if not others:
            others.append(threads.submit(in_own_connection, site, change_purpose))
            assert has_lock.wait(60)
        return has_updated

    monkeypatch.setattr(NewDetails, "hand_over", hand_over_and_be_met)
    with ThreadPoolExecutor() as threads:
        import_large(site)
    others[0].result()
    sample = Sample.objects.get(code="B")
    assert (sample.purpose, sample.sampled_at) == ("check-standard", MONDAY + timedelta(hours=1))
