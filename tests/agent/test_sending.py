import os
import threading
from unittest.mock import Mock

import httpx
import pytest

from beltlab.agent.config import CameraConfig
from beltlab.agent.heartbeat import HeartbeatSender
from beltlab.agent.link import RequestRejected, ServerLink, Unreachable
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool_rows import SpoolState
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent_messages import FrameReceipt, PackedMeasurement
from tests.spooling import add_frame


def connected_state(spool, local=False):
    camera = CameraConfig(stream=1, source=".", local=local)
    return SharedState(camera, spool, once=False, stop=threading.Event(), heard_at=0)


def test_a_frame_that_the_server_rejects_is_reported_once(spool):
    state = connected_state(spool)
    link = Mock()
    link.send_image.side_effect = RequestRejected("No.")
    link.heartbeat.side_effect = Unreachable("Down.")
    add_frame(spool, "a")
    FrameSender(state, link).step()
    with pytest.raises(Unreachable):
        HeartbeatSender(state, link, redact=str).send()
    (report,) = link.heartbeat.call_args.args
    assert report.rejected == 1
    assert state.rejected == 1


def test_a_frame_waits_to_be_measured_again_by_the_key_that_the_server_names(spool):
    add_frame(spool, "a")
    frame = spool.newest_frame(SpoolState.NEW)
    spool.move([frame], SpoolState.MEASURED, PackedMeasurement(measuring_key="2-mass1"))
    link = Mock()
    link.send_features.return_value = [FrameReceipt(measuring_key="1-mass1")]
    FrameSender(connected_state(spool, local=True), link).step()
    assert spool.newest_frame(SpoolState.NEW).measurement.measuring_key == "1-mass1"


def test_a_network_error_without_a_text_is_named_by_its_kind(monkeypatch):
    monkeypatch.setattr(httpx.Client, "request", Mock(side_effect=httpx.ReadTimeout("")))
    link = ServerLink("http://127.0.0.1", stream=1, token="blt_x")
    with pytest.raises(Unreachable, match="ReadTimeout"):
        link.fetch_setup(1)


@pytest.mark.parametrize("status", [413, 500])
def test_a_frame_that_the_server_or_a_proxy_fails_on_waits_for_the_others(
    spool, monkeypatch, status
):
    def answer(_client, _method, _path, files, **_options):
        if files["image"][0] == "newest":
            return httpx.Response(status, text="<html>")
        return httpx.Response(201, json={"id": 1})

    monkeypatch.setattr(httpx.Client, "request", answer)
    for second, name in enumerate(["old", "new", "newest"]):
        add_frame(spool, name, second)
    sender = FrameSender(connected_state(spool), ServerLink("http://127.0.0.1", 1, "blt_x"))
    with pytest.raises(Unreachable, match="newest waits"):
        sender.step()
    assert sender.step() and sender.step()
    with pytest.raises(Unreachable, match="newest waits"):
        sender.step()
    assert [frame.name for frame in spool.newest_frames(SpoolState.NEW, 9)] == ["newest"]


def test_a_trouble_with_a_name_that_is_not_utf8_reaches_the_server(spool, monkeypatch):
    send = Mock(return_value=httpx.Response(503))
    monkeypatch.setattr(httpx.Client, "send", send)
    state = connected_state(spool)
    state.troubles[AgentPart.SOURCE] = os.fsdecode(b"Cannot read S\xfcd.")
    link = ServerLink("http://127.0.0.1", stream=1, token="blt_x")
    with pytest.raises(Unreachable, match="503"):
        HeartbeatSender(state, link, redact=str).send()
    assert b"Cannot read S?d." in send.call_args.args[0].content
