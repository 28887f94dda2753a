"""Backups of the site that the tests run on, restored by the command into a new data folder."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage

from beltlab.backups import backing_up
from beltlab.backups.backup_file import HEAD, BackupWriter, read_members
from beltlab.backups.restoring import verify
from beltlab.estimates.belt_readings import unpack_readings
from beltlab.frames.models import Frame
from beltlab.quality.scale_zero import note_zero
from estimators.errors import BadInput
from tests.belt_signals import at, post, readings
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain
from tests.servers import Server, migrated_database

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(site, beltlab, tmp_path):
    site.weigh(range(2))
    post(site, site.belt, readings(0, 10, t_per_h=100))
    note_zero(site.belt, at(0), 0.5)
    site.send(film(2).image, at=MONDAY + timedelta(microseconds=1))
    drain()
    assert beltlab("backup", "site.tar").status == 0
    return tmp_path / "site.tar"


@pytest.fixture
def elsewhere(tmp_path):
    """An empty site that is migrated already. tests/released/ restores into one that is not."""
    (tmp_path / "home").mkdir()
    (tmp_path / "home/beltlab.sqlite3").write_bytes(migrated_database())
    return Server(tmp_path, {})


def members(backup):
    return dict(read_members(backup))


def rewritten(backup, new_members):
    """Write a backup with these members and sound hashes, beside the given one."""
    path = backup.with_name("changed.tar")
    with path.open("wb") as file:
        writer = BackupWriter(file)
        for name, data in new_members.items():
            writer.add(name, data)
        writer.end()
    return path


def rows(backup):
    rows_by_part = {}
    for name, data in read_members(backup):
        if name.startswith("rows/"):
            rows_by_part[name] = [json.loads(line) for line in gzip.decompress(data).splitlines()]
    return rows_by_part


def test_a_restored_site_has_every_row_and_file_and_is_not_overwritten(backup, elsewhere, tmp_path):
    assert elsewhere.command("restore", backup).returncode == 0
    with closing(sqlite3.connect(tmp_path / "home/beltlab.sqlite3")) as database:
        frames = database.execute("SELECT captured_at, image FROM frames_frame ORDER BY id")
        time, image = frames.fetchall()[-1]
        [(packed,)] = database.execute("SELECT readings FROM estimates_beltminute")
        [(zero,)] = database.execute("SELECT kg_per_s FROM quality_scalezero")
    assert [each.mass_kg for each in unpack_readings(at(0), packed)] == [100 / 3.6 * 5] * 2
    assert zero == 0.5
    assert time == "2026-03-02 08:00:00.000001"
    assert (tmp_path / "home/files" / image).read_bytes() == encoded(film(2).image)
    assert "already has" in elsewhere.command("restore", backup).stderr
    again = tmp_path / "again.tar"
    assert elsewhere.command("backup", again).returncode == 0
    assert rows(again) == rows(backup)
    assert backup.stat().st_mode & 0o077 == 0


def test_a_restore_that_fails_leaves_the_site_empty(backup, elsewhere, tmp_path):
    no_frames = {name: data for name, data in members(backup).items() if "frames.fr" not in name}
    broken = rewritten(backup, no_frames)
    assert "do not fit together" in elsewhere.command("restore", broken).stderr
    assert list((tmp_path / "home/files").iterdir()) == []
    assert elsewhere.command("restore", backup).returncode == 0


def test_a_backup_from_before_a_migration_is_migrated(backup, elsewhere, tmp_path):
    head = json.loads(members(backup)[HEAD])
    head["migrations"].remove(["sessions", "0001_initial"])
    earlier = rewritten(backup, members(backup) | {HEAD: json.dumps(head).encode()})

    assert elsewhere.command("restore", earlier).returncode == 0
    with closing(sqlite3.connect(tmp_path / "home/beltlab.sqlite3")) as database:
        assert database.execute("SELECT 1 FROM django_migrations WHERE app = 'sessions'").fetchall()
        assert database.execute("SELECT * FROM django_session").fetchall() == []


def test_a_damaged_later_or_foreign_file_is_refused(backup):
    whole = backup.read_bytes()
    bad = backup.with_name("bad.tar")
    for data in (whole[: len(whole) // 2], whole.replace(b"IDAT", b"IDAX", 1), b"", b"a,b\n"):
        bad.write_bytes(data)
        with pytest.raises(BadInput, match="is damaged"):
            verify(bad)
    later = json.dumps({"form": 1, "migrations": [["frames", "9999_later"]]}).encode()
    for added, reason in (({HEAD: later}, "later release"), ({"files/../a": b""}, "outside")):
        changed = rewritten(backup, members(backup) | added)
        with pytest.raises(BadInput, match=reason):
            verify(changed)


def test_a_frame_that_arrives_during_a_backup_comes_with_its_image(
    site, beltlab, monkeypatch, tmp_path
):
    snapshot = backing_up._snapshot
    late = []

    def after_an_upload():
        late.append(site.send(film(1).image))
        return snapshot()

    monkeypatch.setattr(backing_up, "_snapshot", after_an_upload)
    assert beltlab("backup", "site.tar").status == 0
    frame = late[0]
    assert members(tmp_path / "site.tar")[f"files/{frame.image}"] == frame.read()


def test_a_file_that_was_lost_before_is_named_and_the_rest_is_kept(backup, beltlab):
    lost = Frame.objects.first().image.name
    default_storage.delete(lost)
    outcome = beltlab("backup", "second.tar")
    assert outcome.status == 1
    assert lost in outcome.err
    assert rows(backup.with_name("second.tar")) == rows(backup)
