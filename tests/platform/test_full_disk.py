"""Wherever room runs out, a request gets 507 and saves nothing, and a job waits."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from beltlab.jobs.models import Job
from beltlab.jobs.worker import Worker
from beltlab.lab.models import LabResult
from beltlab.runtime.file_cache import FileCache
from tests.pictures import film
from tests.plants import drain

ROWS = 400
LAB_FILE = "sample,mass_g\n" + "\n".join(f"S{row},{row + 1}" for row in range(ROWS))
FULL_DEVICE = Path("/dev/full")

pytestmark = pytest.mark.skipif(not FULL_DEVICE.exists(), reason="needs Linux's /dev/full")


def write_to_a_full_disk(*arguments, **options):
    FULL_DEVICE.write_bytes(b"anything")


@contextmanager
def full_database():
    cursor = connection.cursor()
    if connection.vendor == "sqlite":
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")  # It stops at the present size.
        undo = "PRAGMA max_page_count = 1000000000"
    else:
        cursor.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END';"
            f"CREATE TRIGGER no_room BEFORE INSERT ON {LabResult._meta.db_table} "
            "EXECUTE FUNCTION no_room()"
        )
        undo = "DROP FUNCTION no_room CASCADE"
    try:
        yield
    finally:
        connection.cursor().execute(undo)


def import_by_api(site, api):
    api.raise_request_exception = False
    file = ContentFile(LAB_FILE.encode(), "lab.csv")
    return api.post(f"/api/v1/plants/{site.plant.pk}/lab-imports/", {"file": file})


def import_by_page(site, browser):
    browser.raise_request_exception = False
    file = ContentFile(LAB_FILE.encode(), "lab.csv")
    return browser.post("/lab/", {"plant": site.plant.pk, "file": file})


def assert_refused(answer):
    assert answer.status_code == 507
    assert answer["Retry-After"] == "30"
    assert "disk is full" in answer.text
    assert not LabResult.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_full_database_refuses_an_import_and_takes_it_once_there_is_room(site):
    api = site.api()
    with full_database():
        assert_refused(import_by_api(site, api))
    assert import_by_api(site, api).status_code == 201
    assert LabResult.objects.count() == ROWS


def test_a_full_storage_refuses_the_api_and_the_page(site, monkeypatch):
    monkeypatch.setattr(default_storage, "save", write_to_a_full_disk)
    assert_refused(import_by_api(site, site.api()))
    assert_refused(import_by_page(site, site.browser()))


def test_a_full_temporary_folder_refuses_the_api_and_the_page(site, settings, monkeypatch):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    monkeypatch.setattr(
        "django.core.files.temp.NamedTemporaryFile", lambda **options: FULL_DEVICE.open("wb", 0)
    )
    assert_refused(import_by_api(site, site.api()))
    assert_refused(import_by_page(site, site.browser()))


def test_a_job_waits_for_room_without_using_up_its_attempts(site, monkeypatch):
    frame = site.send(film(1).image)
    with monkeypatch.context() as full:
        full.setattr(default_storage, "open", write_to_a_full_disk)
        assert Worker().step()
    assert set(Job.objects.values_list("state", "attempts")) == {(Job.State.QUEUED, 0)}
    drain()
    assert frame.estimates.count() == 1


def test_the_cache_keeps_in_memory_what_the_disk_cannot_take(tmp_path, monkeypatch):
    files = FileCache(tmp_path, {})
    files.set("failures", 1)
    with monkeypatch.context() as full:
        full.setattr(tempfile, "mkstemp", write_to_a_full_disk)
        files.set("failures", 2)
        assert files.get("failures") == 2
        assert files.add("form", "under way")
        assert not files.add("form", "again")
        assert files.delete("form")
        assert files.get("form") is None
    files.set("failures", 3)
    assert FileCache(tmp_path, {}).get("failures") == 3
