"""One bad file or folder never stops the rest, and a lock passes."""

import errno
import os
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import Mock

import pytest
import watchfiles

from beltlab.agent import folder
from beltlab.agent.config import CameraConfig
from beltlab.agent.folder import FolderWatcher
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool import Spool
from beltlab.agent.spool_rows import SpoolState
from beltlab.agent.state import AgentPart, SharedState
from estimators.files import disk, images
from tests.pictures import encoded, film
from tests.plcs import until

PHOTO = encoded(film(1).image)
DENIED = PermissionError(errno.EACCES, "Permission denied")


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "SETTLE_S", 0)
    monkeypatch.setattr(folder, "LEAST_RESCAN_S", 0)
    monkeypatch.setattr(folder, "PAUSE_PER_SCAN_TIME", 0)
    (tmp_path / "camera").mkdir()
    camera = CameraConfig(stream=1, source=str(tmp_path / "camera"), delete=True)
    with closing(Spool(tmp_path / "spool", 10**8)) as spool:
        yield SharedState(camera, spool, once=True, stop=threading.Event(), heard_at=0)


def put(state, name, data=PHOTO):
    """It has an old time, as after copying."""
    path = Path(state.camera.source, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (1e9, 1e9))
    return path


def spooled(state):
    return sorted(frame.name for frame in state.spool.newest_frames(SpoolState.NEW, 99))


@contextmanager
def watching(state):
    state.once = False
    thread = threading.Thread(target=FolderWatcher(state).run)
    thread.start()
    try:
        yield
    finally:
        state.stop.set()
        thread.join()


def refuse(monkeypatch, owner, function, names, error=DENIED):
    """Make a function fail on these names, for as long as they are in the list."""
    real = getattr(owner, function)

    def refusing(path, *args, **kwargs):
        if Path(path).name in names:
            raise error
        return real(path, *args, **kwargs)

    monkeypatch.setattr(owner, function, refusing)


def test_what_systems_keep_in_a_folder_is_not_sent(state):
    for name in ("$RECYCLE.BIN/S-1/$R1.png", "System Volume Information/a.png", "@eaDir/a.png"):
        put(state, name)
    for name in ("Thumbs.db", "~$a.png", "folder.png/Größe 石.PNG"):
        put(state, name)
    os.mkfifo(Path(state.camera.source, "pipe.png"))
    FolderWatcher(state).run()
    assert (spooled(state), state.unusable, state.troubles) == (["Größe 石.PNG"], 0, {})


@pytest.mark.parametrize("error", [DENIED, OSError(errno.EIO, "Input/output error")])
def test_an_unreadable_folder_is_named_and_is_sent_once_it_can_be_read(state, monkeypatch, error):
    put(state, "closed/a.png")
    put(state, "open/b.png")
    closed = ["closed"]
    refuse(monkeypatch, os, "scandir", closed, error)
    with watching(state):
        until(lambda: spooled(state) == ["b.png"])
        assert f"closed: {error.strerror}" in state.troubles[AgentPart.SOURCE]
        closed.clear()
        until(lambda: spooled(state) == ["a.png", "b.png"] and not state.troubles)


@pytest.mark.parametrize("error", [DENIED, RuntimeError("The share has dropped off")])
def test_without_the_systems_events_files_still_arrive(state, monkeypatch, error):
    monkeypatch.setattr(watchfiles, "watch", Mock(side_effect=error))
    with watching(state):
        until(lambda: watchfiles.watch.called)
        put(state, "a.png")
        until(lambda: spooled(state) == ["a.png"])


def test_a_name_that_is_not_utf8_stops_nothing(state):
    put(state, "first.png")
    with watching(state):
        until(lambda: spooled(state))
        put(state, os.fsdecode(b"gr\xf6\xdfe.png"))
        put(state, "last.png")
        until(lambda: spooled(state) == ["first.png", "gr??e.png", "last.png"])


def test_a_locked_file_is_reported_and_sent_however_long_it_was_locked(state, monkeypatch):
    monkeypatch.setattr(folder, "GIVE_UP_AFTER_S", 0)
    put(state, "locked.png")
    put(state, "free.png")
    locked = ["locked.png"]
    refuse(monkeypatch, Path, "read_bytes", locked)
    with watching(state):
        until(lambda: "locked.png" in state.troubles.get(AgentPart.SOURCE, ""))
        until(lambda: spooled(state) == ["free.png"])
        locked.clear()
        until(lambda: len(spooled(state)) == 2 and not state.troubles)
    assert state.unusable == 0


def test_once_ends_and_counts_what_it_could_not_read(state, monkeypatch, caplog):
    monkeypatch.setattr(folder, "GIVE_UP_AFTER_S", 0)
    for name in ("locked.png", "closed/a.png", "good.png"):
        put(state, name)
    put(state, "empty.png", b"")
    put(state, "odd.png", b"odd")
    refuse(monkeypatch, Path, "read_bytes", ["locked.png"])
    refuse(monkeypatch, os, "scandir", ["closed"])
    verify = images.verify
    monkeypatch.setattr(images, "verify", lambda data: 1 / 0 if data == b"odd" else verify(data))
    FolderWatcher(state).run()
    assert (spooled(state), state.unusable) == (["good.png"], 4)
    assert all(name in caplog.text for name in ("locked.png", "closed", "empty.png", "odd.png"))


def test_a_file_that_is_held_open_is_deleted_later(state, monkeypatch):
    monkeypatch.setattr(disk, "PROGRAMS_LOCK_FILES", True)
    photo = put(state, "a.png")
    held = ["a.png"]
    refuse(monkeypatch, Path, "unlink", held)
    with watching(state):
        until(FrameSender(state, Mock()).step)
        assert "Cannot delete" in state.troubles[AgentPart.DELETING]
        held.clear()
        until(lambda: not photo.exists() and not state.troubles)


def test_a_samples_code_that_is_not_utf8_stops_nothing(state):
    state.camera = CameraConfig(stream=1, source=state.camera.source, pattern="{sample}")
    put(state, "A1.png")
    put(state, os.fsdecode(b"S\xfcd.png"))
    FolderWatcher(state).run()
    frames = state.spool.newest_frames(SpoolState.NEW, 9)
    assert sorted(frame.sample for frame in frames) == ["A1", "S?d"]
