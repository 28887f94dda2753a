"""A backlog goes in bundles, as far as the server and the link allow."""

import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from beltlab.agent import bundling
from beltlab.agent.config import CameraConfig
from beltlab.agent.link import NotAllowed, RequestFailed, RequestRejected, Unreachable
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool import Spool
from beltlab.agent.spool_rows import SpoolState
from beltlab.agent.state import SharedState
from beltlab.agent_messages import ImageReceipt
from tests.spooling import IMAGE, add_frame

STORED = ImageReceipt(status=201, frame_id=1)


class Line:
    """A link with a clock of its own. It notes the names in each request."""

    def __init__(self):
        self.images_a_second = 100
        self.now_s = 0
        self.requests = []
        self.receipts = {}
        self.fails_on = None
        self.bars_bundles_with = None

    def send_image(self, _capture, name, _data):
        self._carry(name)

    def send_bundle(self, images):
        self._carry("".join(image.name for image in images))
        if self.bars_bundles_with:
            raise self.bars_bundles_with("No.")
        return [self.receipts.get(image.name, STORED) for image in images]

    def _carry(self, names):
        self.requests.append(names)
        self.now_s += len(names) / self.images_a_second
        if self.fails_on and self.fails_on in names:
            raise RequestFailed("The server answers 500.")


@pytest.fixture
def line(monkeypatch):
    line = Line()
    monkeypatch.setattr(bundling, "time", SimpleNamespace(perf_counter=lambda: line.now_s))
    return line


@pytest.fixture
def state(tmp_path):
    spool = Spool(tmp_path / "spool", limit_bytes=1000)
    for second, name in enumerate("abcdefg"):
        add_frame(spool, name, second)
    camera = CameraConfig(stream=1, source=".")
    state = SharedState(camera, spool, once=False, stop=threading.Event(), heard_at=0)
    state.last_answer = Mock(most_bundled=4)
    yield state
    spool.close()


def send_all(sender):
    while sender.step():
        pass


def names(state, spool_state):
    return "".join(frame.name for frame in state.spool.newest_frames(spool_state, 9))


@pytest.mark.parametrize(
    ("most_bundled", "images_a_second", "most_images", "requests"),
    [
        (4, 100, 9, "g cdef ab"),
        (1, 100, 9, "g f e d c b a"),
        (4, 2.5, 9, "g ef cd ab"),
        (4, 0.5, 9, "g f e d c b a"),
        (4, 100, 3, "g def abc"),
    ],
)
def test_a_bundle_is_as_large_as_server_link_and_bytes_allow(
    state, line, monkeypatch, most_bundled, images_a_second, most_images, requests
):
    state.last_answer.most_bundled = most_bundled
    line.images_a_second = images_a_second
    monkeypatch.setattr(bundling, "MOST_BUNDLE_BYTES", most_images * len(IMAGE))
    send_all(FrameSender(state, line))
    assert line.requests == requests.split()
    assert names(state, SpoolState.NEW) == ""


def test_only_stored_frames_leave_the_spool(state, line):
    line.receipts["e"] = ImageReceipt(status=400, detail="No.")
    line.receipts["d"] = ImageReceipt(status=429, detail="Later.", wait_s=5)
    sender = FrameSender(state, line)
    with pytest.raises(Unreachable, match="Later") as raised:
        send_all(sender)
    assert raised.value.wait_s == 5
    assert names(state, SpoolState.REJECTED) == "e"
    assert names(state, SpoolState.NEW) == "dba"
    sender.step()
    assert line.requests[-1] == "d"


def test_a_frame_that_fails_its_bundle_holds_up_no_other(state, line):
    line.fails_on = "e"
    sender = FrameSender(state, line)
    for _ in range(2):
        with pytest.raises(RequestFailed, match="e waits"):
            send_all(sender)
    assert names(state, SpoolState.NEW) == "e"


@pytest.mark.parametrize("error", [NotAllowed, RequestFailed, RequestRejected])
def test_where_bundles_are_barred_frames_go_one_at_a_time_for_a_while(state, line, error):
    line.bars_bundles_with = error
    sender = FrameSender(state, line)
    for _ in range(5):
        sender.step()
    line.now_s += bundling.PAUSE_S
    line.bars_bundles_with = None
    send_all(sender)
    assert line.requests == ["g", "cdef", "f", "e", "d", "abc"]
    assert names(state, SpoolState.NEW) == names(state, SpoolState.REJECTED) == ""
