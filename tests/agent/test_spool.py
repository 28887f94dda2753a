import threading
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from beltlab.agent.config import Camera, checked
from beltlab.agent.link import Rejected, Unreachable
from beltlab.agent.redaction import Redaction
from beltlab.agent.sending import HeartbeatSender, Sender
from beltlab.agent.spool import Full, Shot, Spool
from beltlab.agent.state import State
from beltlab.frames.capture import PathPattern
from estimators.errors import BadInput

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


@pytest.fixture
def spool(tmp_path):
    yield (opened := Spool(tmp_path / "spool", 30))
    opened.close()


def add(spool, name, second=0):
    spool.add(
        Shot(b"ten bytes.", NOON + timedelta(seconds=second), "modified", name),
        (name.encode(), "stamp"),
    )


def test_the_newest_goes_first_and_equal_files_stay_two_frames(spool):
    for name, second in (("a", 0), ("b", 9), ("c", 0)):
        add(spool, name, second)
    assert [frame.name for frame in spool.newest("new", 9)] == ["b", "c", "a"]


def test_a_full_spool_gives_up_only_images_whose_features_are_sent_and_that_nobody_wants(spool):
    for second, name in enumerate("abc"):
        add(spool, name, second)
    with pytest.raises(Full):
        add(spool, "d")
    assert b"d" not in spool.seen()
    _, b, a = spool.newest("new", 3)
    spool.move([a], "wanted")
    spool.move([b], "kept")
    add(spool, "d", 5)
    assert spool.find(a.time, a.sha256) and not spool.find(b.time, b.sha256)


def test_a_second_agent_is_turned_away(spool, tmp_path):
    with pytest.raises(BadInput, match="Another agent"):
        Spool(tmp_path / "spool", 30)


def test_passwords_are_kept_out_of_any_text():
    source = "rtsp://admin:p%40ss@127.0.0.1/user=admin&password=other"
    config = checked({"server": "http://127.0.0.1", "camera": [{"stream": 1, "source": source}]})
    cleaned = Redaction(config, ["blt_x"]).clean(f"'{source}' failed with p@ss and blt_x")
    assert cleaned == "'rtsp://***@127.0.0.1/***' failed with *** and ***"


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"rate": 0}, "rate"),
        ({"source": ""}, "source"),
        ({"name": "Belt #2"}, "MQTT topic"),
        ({"delte": True}, "delte"),
        ({"time": "name"}, "pattern with a time"),
        ({"pattern": "%Y%Q"}, "%Q"),
        ({"source": "rtsp:/admin:secret@127.0.0.1"}, "no folder or video '127.0.0.1'"),
    ],
)
def test_a_wrong_setting_is_named(camera, message):
    given = {"server": "http://127.0.0.1", "mqtt": {"host": "127.0.0.1"}}
    with pytest.raises(BadInput, match=message):
        checked(given | {"camera": [{"stream": 1, "source": "."} | camera]})


def test_a_frame_that_the_server_rejects_is_reported_once(spool):
    link, state = Mock(), State(Camera(1, "."), spool, False, threading.Event(), heard_at=0)
    link.send_image.side_effect, link.heartbeat.side_effect = Rejected("No."), Unreachable("Down.")
    add(spool, "a")
    Sender(state, link, heart := HeartbeatSender(state, link, str)).step()
    with pytest.raises(Unreachable):
        heart.beat()
    assert link.heartbeat.call_args.args[0]["rejected"] == state.rejected == 1


def test_a_pattern_reads_the_time_and_the_code_from_the_end_of_a_path():
    named = PathPattern("%Y/%m%d/{sample}_%H%M%S_%f").read("/x/2026/0302/A_1_120000_250.jpg")
    assert (named.sample, named.time.isoformat()) == ("A_1", "2026-03-02T12:00:00.250000")
