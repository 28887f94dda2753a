"""A damaged page costs the frames on it, says so, and never lets a wrong image out."""

import random
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

from beltlab.agent.config import CameraConfig
from beltlab.agent.folder import FolderWatcher
from beltlab.agent.heartbeat import HeartbeatSender
from beltlab.agent.link import Unreachable
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool import Spool
from beltlab.agent.spool_rows import CapturedImage, ImageOrigin, SpoolState
from beltlab.agent.state import SharedState
from estimators.errors import BadInput
from tests.pictures import encoded, film
from tests.spooling import NOON

PAGE = 32768
LIMIT = 10**8


def fill(path, count, size, name="{}"):
    images = {name.format(n): random.Random(n).randbytes(size) for n in range(count)}
    with closing(Spool(path, LIMIT)) as spool:
        for second, (name, data) in enumerate(images.items()):
            image = CapturedImage(data, NOON + timedelta(seconds=second), "modified", name)
            spool.add(image, ImageOrigin(str(second).encode(), "1 2"))
    return images


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def root_page_at(path, table):
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        return PAGE * (db.execute(query, [table]).fetchone()[0] - 1)


def state_of(spool, source=".", **options):
    camera = CameraConfig(stream=1, source=str(source), **options)
    return SharedState(camera, spool, once=True, stop=threading.Event(), heard_at=0)


def send_all(state):
    link = Mock()
    sender = FrameSender(state, link)
    while sender.step():
        pass
    return [call.args[1:] for call in link.send_image.call_args_list]


@pytest.mark.parametrize("damage", [bytes(PAGE), random.Random(1).randbytes(PAGE)], ids=["0", "?"])
def test_whichever_page_is_damaged_each_frame_is_sent_whole_or_said_to_be_lost(tmp_path, damage):
    whole = tmp_path / "whole"
    images = fill(whole, count=6, size=50_000)
    losses = []
    for page in range(whole.stat().st_size // PAGE):
        path = Path(shutil.copy(whole, tmp_path / f"page-{page}"))
        overwrite(path, page * PAGE, damage)
        with closing(Spool(path, LIMIT)) as spool:
            spool.add(CapturedImage(b"later", NOON - timedelta(1), "sender", "later"))
            sent = send_all(state_of(spool))
            assert sent.pop() == ("later", b"later")
            assert all(images[name] == data for name, data in sent)
            missing = images.keys() - dict(sent).keys()
            assert len(sent) + len(missing) == len(images)
            stored = {origin.path.decode() for origin in spool.stored_origins()}
            assert not stored & missing  # --delete would remove their files.
            assert spool.lost == len(missing)
            if missing:
                assert "lost" in spool.damage.message
        losses.append(len(missing))
    # Only the first page of the frames, and that of the images, takes all along.
    assert sorted(losses)[-3] == 1


def test_frames_on_both_sides_of_a_damaged_page_of_their_table_are_saved(tmp_path):
    path = tmp_path / "spool"
    images = fill(path, count=60, size=10, name="frame {} " + 3000 * "x")
    overwrite(path, path.read_bytes().index(b"frame 35 ") // PAGE * PAGE, bytes(PAGE))
    with closing(Spool(path, LIMIT)) as spool:
        sent = dict(send_all(state_of(spool)))
        assert 1 <= spool.lost == len(images) - len(sent) <= 11
    assert path.with_suffix(".damaged").exists()


@pytest.mark.parametrize(
    "change", ["state = 'nex'", "measured = '{'", "name = CAST(x'ff' AS TEXT)"]
)
def test_a_row_of_nonsense_is_lost_alone(tmp_path, change):
    path = tmp_path / "spool"
    fill(path, count=3, size=10)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"UPDATE frames SET {change} WHERE name = '2'")
    with closing(Spool(path, LIMIT)) as spool:
        assert [name for name, _ in send_all(state_of(spool))] == ["1", "0"]
        assert spool.lost == 1


@pytest.fixture
def spooled_photo(tmp_path):
    photo = tmp_path / "camera" / "a.png"
    photo.parent.mkdir()
    photo.write_bytes(encoded(film(1).image))
    with closing(Spool(tmp_path / "spool", LIMIT)) as spool:
        FolderWatcher(state_of(spool, photo.parent)).run()
    return photo


def test_an_image_with_a_changed_byte_is_reported_and_read_again(tmp_path, spooled_photo):
    path, data = tmp_path / "spool", spooled_photo.read_bytes()
    overwrite(path, path.read_bytes().index(data[100:120]), bytes(20))
    with closing(Spool(path, LIMIT)) as spool:
        state = state_of(spool, spooled_photo.parent, delete=True)
        watcher = FolderWatcher(state)
        assert send_all(state) == []
        link = Mock(heartbeat=Mock(side_effect=Unreachable("Down.")))
        with suppress(Unreachable):
            HeartbeatSender(state, link, redact=str).send()
        assert "a.png is lost" in link.heartbeat.call_args.args[0].trouble
        watcher.run()
        assert send_all(state) == [("a.png", data)]


def test_a_file_is_not_doubled_when_the_note_of_it_is_lost(tmp_path, spooled_photo):
    path = tmp_path / "spool"
    overwrite(path, root_page_at(path, "seen"), bytes(PAGE))
    with closing(Spool(path, LIMIT)) as spool:
        FolderWatcher(state_of(spool, spooled_photo.parent)).run()
        assert spool.count(SpoolState.NEW) == 1
        assert "no frame is lost" in spool.damage.message
    assert not path.with_suffix(".damaged").exists()


@pytest.mark.parametrize("failing", ["spool", "spool.salvaged"])
def test_mending_that_is_cut_short_loses_nothing(tmp_path, monkeypatch, failing):
    path = tmp_path / "spool"
    images = fill(path, count=3, size=10)
    overwrite(path, root_page_at(path, "by_state"), bytes(PAGE))
    replace = Path.replace

    def replace_or_fail(source, target):
        if source.name == failing:
            raise OSError("The power is cut")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(BadInput, match="power"):
        patch.setattr(Path, "replace", replace_or_fail)
        Spool(path, LIMIT)
    with closing(Spool(path, LIMIT)) as spool:
        assert dict(send_all(state_of(spool))) == images


def test_a_schema_that_is_no_text_any_more_is_mended(tmp_path):
    path = tmp_path / "spool"
    fill(path, count=3, size=100)
    overwrite(path, path.read_bytes().index(b"CREATE TABLE frames") + len("CREATE "), b"\xd4")
    with closing(Spool(path, LIMIT)) as spool:
        assert "no frame is lost" in spool.damage.message
        assert spool.count(SpoolState.NEW) == 3
