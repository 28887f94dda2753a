"""What the control room is told of a lump, through the agent."""

import threading
import time
from contextlib import suppress
from datetime import timedelta

import msgspec
import pytest
from asyncua.sync import Client as OpcUaClient
from asyncua.ua.uaerrors import BadNodeIdUnknown

from beltlab.agent import opcua
from beltlab.agent.config import CameraConfig, OpcUaConfig
from beltlab.agent.readings import readings_of
from beltlab.agent.spool import Spool
from beltlab.agent.state import SharedState
from beltlab.agent_messages import HeartbeatAnswer
from beltlab.alerts.models import Alert
from tests.journeys.peers import wait_for_port
from tests.lump_ageing import let_pass
from tests.lumpy import LARGEST_MM, fine, heartbeat, lumpy, run_batch, send_and_measure
from tests.receivers import free_port


@pytest.fixture
def batch(site):
    return run_batch(site)


@pytest.fixture
def agent(site, tmp_path):
    spool = Spool(tmp_path / "spool.sqlite3", 10**6)
    camera = CameraConfig(
        stream=site.crusher.pk, source="unused", name="crusher", stale_after_s=600
    )
    yield SharedState(camera, spool, once=False, stop=threading.Event())
    spool.close()


def readings(site, agent):
    agent.last_answer = msgspec.convert(heartbeat(site), HeartbeatAnswer)
    agent.heard_at = time.monotonic()
    return readings_of(agent)


def test_a_backlog_is_one_alert_that_neither_signals_nor_hides_a_lump_of_now(site, batch, agent):
    send_and_measure(site, lumpy(), ago=timedelta(hours=1))
    send_and_measure(site, lumpy(1), ago=timedelta(hours=2))
    assert Alert.objects.get().title.endswith("passed earlier")
    assert readings(site, agent)["lump"].numbers["lump"] == 0
    send_and_measure(site, lumpy())
    assert Alert.objects.count() == 2
    assert readings(site, agent)["lump"].numbers["lump_count"] == 1


def test_the_signal_outlasts_its_frame_and_then_only_the_count_stays(site, batch, agent):
    frame = send_and_measure(site, lumpy(), ago=timedelta(seconds=60))
    send_and_measure(site, fine())
    held = readings(site, agent)
    assert held["psd"].numbers["largest_mm"] < LARGEST_MM
    assert held["psd"].numbers["passing_250"] == 100
    assert held["psd"].quality == "uncertain"
    assert held["lump"].quality == "good"
    assert held["lump"].numbers["lump"] == 1
    assert held["lump"].numbers["lump_mm"] == frame.lump.size_mm
    let_pass(timedelta(seconds=31))
    after = readings(site, agent)["lump"].numbers
    assert after == {"lump": 0, "lump_mm": None, "lump_limit_mm": LARGEST_MM, "lump_count": 1}


def test_no_lump_is_not_good_news_if_nobody_can_look(site, agent):
    send_and_measure(site, fine())
    assert readings(site, agent)["lump"].numbers["lump"] is None
    run_batch(site)
    too_dark = fine() // 60
    send_and_measure(site, too_dark)
    assert readings(site, agent)["lump"].quality == "bad"
    agent.heard_at -= 20
    assert readings_of(agent)["lump"].quality == "stale"


def read_once_published(plc, agent):
    """The server listens before it has written its variables, of which the quality comes last."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        agent.heard_at = time.monotonic()
        with suppress(BadNodeIdUnknown):
            if plc.get_node("ns=2;s=crusher.lump_quality").read_value() == "good":
                return plc.get_node("ns=2;s=crusher.lump").read_data_value()
        time.sleep(0.1)
    raise TimeoutError


def test_a_plc_reads_the_signal_over_opc_ua(site, batch, agent):
    send_and_measure(site, lumpy())
    readings(site, agent)
    port = free_port()
    endpoint = f"opc.tcp://127.0.0.1:{port}/"
    config = OpcUaConfig(endpoint)
    server = threading.Thread(target=opcua.publish, args=(config, [agent], agent.stop))
    server.start()
    try:
        wait_for_port(port)
        with OpcUaClient(endpoint, timeout=60) as plc:
            lump = read_once_published(plc, agent)
    finally:
        agent.stop.set()
        server.join()
    assert lump.Value.Value == 1
    assert lump.StatusCode.name == "Good"
