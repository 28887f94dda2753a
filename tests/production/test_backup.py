"""Backups of the site that the tests run on, restored by the command into a new data folder."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage

from beltlab.backups import backing_up
from beltlab.backups.backup_file import HEAD, Writer, members
from beltlab.backups.restoring import verify
from beltlab.frames.models import Frame
from estimators.errors import BadInput
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain
from tests.servers import Server

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(site, beltlab, tmp_path):
    site.weigh(range(2))
    site.send(film(2).image, at=MONDAY + timedelta(microseconds=1))
    drain()
    assert beltlab("backup", "site.tar").status == 0
    return tmp_path / "site.tar"


@pytest.fixture
def elsewhere(tmp_path):
    return Server(tmp_path, {})


def rewritten(backup, change):
    with (path := backup.with_name("changed.tar")).open("wb") as file:
        writer = Writer(file)
        for name, data in change(dict(members(backup))).items():
            writer.add(name, data)
        writer.end()
    return path


def rows(backup):
    parts = [(name, data) for name, data in members(backup) if name.startswith("rows/")]
    return {name: [*map(json.loads, gzip.decompress(data).splitlines())] for name, data in parts}


def test_a_restored_site_has_every_row_and_file_and_is_not_overwritten(backup, elsewhere, tmp_path):
    assert elsewhere.command("restore", backup).returncode == 0
    with closing(sqlite3.connect(tmp_path / "home/beltlab.sqlite3")) as database:
        frames = database.execute("SELECT captured_at, image FROM frames_frame ORDER BY id")
        time, image = frames.fetchall()[-1]
    assert time == "2026-03-02 08:00:00.000001"
    assert (tmp_path / "home/files" / image).read_bytes() == encoded(film(2).image)
    assert "already has" in elsewhere.command("restore", backup).stderr
    assert elsewhere.command("backup", again := tmp_path / "again.tar").returncode == 0
    assert rows(again) == rows(backup) and backup.stat().st_mode & 0o077 == 0


def test_a_restore_that_fails_leaves_the_site_empty(backup, elsewhere, tmp_path):
    broken = rewritten(backup, lambda had: {n: d for n, d in had.items() if "frames.fr" not in n})
    assert "do not fit together" in elsewhere.command("restore", broken).stderr
    assert list((tmp_path / "home/files").iterdir()) == []
    assert elsewhere.command("restore", backup).returncode == 0


def test_a_backup_from_before_a_migration_is_migrated(backup, elsewhere):
    def without_sessions(had):
        head = json.loads(had[HEAD])
        head["migrations"].remove(["sessions", "0001_initial"])
        return had | {HEAD: json.dumps(head).encode()}

    assert elsewhere.command("migrate").returncode == 0
    assert elsewhere.command("restore", rewritten(backup, without_sessions)).returncode == 0
    assert "migrations: ok" in elsewhere.command("check").stdout


def test_a_damaged_later_or_foreign_file_is_refused(backup):
    whole, bad = backup.read_bytes(), backup.with_name("bad.tar")
    for data in (whole[: len(whole) // 2], whole.replace(b"IDAT", b"IDAX", 1), b"", b"a,b\n"):
        bad.write_bytes(data)
        with pytest.raises(BadInput, match="is damaged"):
            verify(bad)
    later = json.dumps({"form": 1, "migrations": [["frames", "9999_later"]]}).encode()
    for added, reason in (({HEAD: later}, "later release"), ({"files/../a": b""}, "outside")):
        with pytest.raises(BadInput, match=reason):
            verify(rewritten(backup, lambda had, added=added: had | added))


def test_a_frame_that_arrives_during_a_backup_comes_with_its_image(
    site, beltlab, monkeypatch, tmp_path
):
    snapshot, late = backing_up._snapshot, []

    def after_an_upload():
        late.append(site.send(film(1).image))
        return snapshot()

    monkeypatch.setattr(backing_up, "_snapshot", after_an_upload)
    assert beltlab("backup", "site.tar").status == 0
    assert dict(members(tmp_path / "site.tar"))[f"files/{late[0].image}"] == late[0].read()


def test_a_file_that_was_lost_before_is_named_and_the_rest_is_kept(backup, beltlab):
    default_storage.delete(lost := Frame.objects.first().image.name)
    outcome = beltlab("backup", "second.tar")
    assert outcome.status == 1 and lost in outcome.err
    assert rows(backup.with_name("second.tar")) == rows(backup)
