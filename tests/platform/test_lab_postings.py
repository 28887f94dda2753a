"""What others see and do between the transactions of a large import or undo."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path
from threading import Event

import pytest
from django.core.files.storage import default_storage
from django.db import connection, transaction

from beltlab.archives.previewing import preview_matches
from beltlab.lab import posting, revising
from beltlab.lab.matching import match_frames
from beltlab.lab.models import (
    LabImport,
    LabResult,
    Sample,
    valid_results,
)
from beltlab.lab.new_details import CACHE_KIB, NewDetails
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.results import Reading, Rejected
from tests.lab_results import compared_lab_values
from tests.large_imports import (
    AFTER,
    BEFORE,
    after_each_commit,
    halfway,
    has_leftovers,
    import_large,
    masses,
    start_with_a_small_file,
    undo,
)
from tests.pictures import film
from tests.plants import MONDAY, drain

pytestmark = pytest.mark.django_db(transaction=True)

WEIGHING = "sample,mass_kg,from,until\n{},5,2026-03-02 {}:00,2026-03-02 {}:00"


@pytest.fixture(autouse=True)
def first_file(site, monkeypatch):
    return start_with_a_small_file(site, monkeypatch)


def send_small(site, text, **delivery):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("beltlab.lab.importing.MOST_READINGS_AT_ONCE", 250)
        return site.lab(text, **delivery)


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


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite's cache is changed.")
def test_the_last_transaction_has_a_large_cache_and_gives_it_back(site):
    def cache_size():
        with connection.cursor() as cursor:
            return cursor.execute("PRAGMA cache_size").fetchone()[0]

    usual = cache_size()
    sizes = []
    with after_each_commit(lambda: sizes.append(cache_size())):
        import_large(site)
    assert sizes[-1] == -CACHE_KIB
    assert cache_size() == usual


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
