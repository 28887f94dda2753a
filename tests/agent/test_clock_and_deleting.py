"""A PC's clock may be anywhere, and --delete loses no file that the server has not stored."""

import os
import threading
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from beltlab.agent.config import CameraConfig
from beltlab.agent.folder import FolderWatcher
from beltlab.agent.link import RequestRejected, Unreachable
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool_rows import CapturedImage, SpoolNote, SpoolState
from beltlab.agent.state import SharedState
from beltlab.agent_messages import FrameReceipt, PackedMeasurement
from tests.pictures import encoded, film
from tests.spooling import IMAGE, NOON, add_frame

BOOT_TIME = datetime(1970, 1, 1, 0, 5, tzinfo=UTC)
BEHIND_S = (NOON - BOOT_TIME).total_seconds()


def agent_state(spool, folder, **options):
    camera = CameraConfig(stream=1, source=str(folder), delete=True, **options)
    return SharedState(camera, spool, once=True, stop=threading.Event(), heard_at=0)


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "camera" / "19700101_000500.png"
    path.parent.mkdir()
    path.write_bytes(encoded(film(1).image))
    os.utime(path, (300, 300))
    return path


def time_as_sent(state):
    link = Mock()
    FrameSender(state, link).step()
    capture = link.send_image.call_args.args[0]
    return capture.captured_at + timedelta(seconds=capture.clock_correction_s)


@pytest.mark.parametrize("pattern", ["", "%Y%m%d_%H%M%S"])
def test_a_file_from_1970_is_corrected_and_deleted_only_once_it_is_stored(spool, photo, pattern):
    spool.write_notes({SpoolNote.CLOCK_OFFSET_S: BEHIND_S, SpoolNote.TIME_ZONE: "UTC"})
    state = agent_state(spool, photo.parent, pattern=pattern)
    FolderWatcher(state).run()
    with pytest.raises(Unreachable):
        FrameSender(state, Mock(send_image=Mock(side_effect=Unreachable("Down.")))).step()
    assert photo.exists()
    assert time_as_sent(state) == NOON
    assert not photo.exists()


@pytest.mark.parametrize(
    ("stamp", "when_read_s", "now_s"),
    [(BOOT_TIME, 0, BEHIND_S), (NOON, BEHIND_S, 0), (BOOT_TIME, BEHIND_S, 0)],
    ids=["the clock fell back", "the clock was set", "it was set after the frame"],
)
def test_a_jump_of_the_clock_between_heartbeats_is_allowed_for(spool, stamp, when_read_s, now_s):
    spool.add(CapturedImage(IMAGE, stamp, "modified", "a", correction_s=when_read_s))
    spool.write_notes({SpoolNote.CLOCK_OFFSET_S: now_s})
    assert time_as_sent(agent_state(spool, ".")) == NOON


def test_a_rejected_file_stays_even_after_the_spool_has_dropped_it(spool, photo):
    state = agent_state(spool, photo.parent)
    FolderWatcher(state).run()
    FrameSender(state, Mock(send_image=Mock(side_effect=RequestRejected("No.")))).step()
    FolderWatcher(state).run()
    add_frame(spool, "takes its room")
    FolderWatcher(state).run()
    assert spool.count(SpoolState.REJECTED) == 0
    assert photo.exists()


def test_a_file_that_a_crash_left_behind_is_deleted_at_the_next_start(spool, photo):
    state = agent_state(spool, photo.parent)
    FolderWatcher(state).run()
    spool.remove(spool.newest_frame(SpoolState.NEW))
    FolderWatcher(state).run()
    assert not photo.exists()


def test_a_file_that_was_written_anew_is_not_deleted_for_its_old_content(spool, photo):
    state = agent_state(spool, photo.parent)
    FolderWatcher(state).run()
    photo.write_bytes(encoded(film(2).image))
    FrameSender(state, Mock()).step()
    assert photo.exists()


def test_with_local_a_file_goes_once_its_features_are_stored(spool, photo):
    state = agent_state(spool, photo.parent, local=True)
    FolderWatcher(state).run()
    measurement = PackedMeasurement(measuring_key="1-mass1")
    spool.move(spool.newest_frames(SpoolState.NEW, 1), SpoolState.MEASURED, measurement)
    FolderWatcher(state).run()
    assert photo.exists()
    FrameSender(state, Mock(send_features=Mock(return_value=[FrameReceipt(frame_id=1)]))).step()
    assert not photo.exists()
