"""What real Modbus and OPC UA clients get from the agent."""

import math
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from asyncua.sync import Client as OpcUaClient
from pymodbus.client import ModbusTcpClient

from beltlab.agent import modbus, opcua
from beltlab.agent.config import CameraConfig, ModbusConfig, OpcUaConfig
from beltlab.agent.state import SharedState
from beltlab.agent_messages import HeartbeatAnswer
from tests.journeys.peers import wait_for_port
from tests.plcs import until
from tests.receivers import free_port

NAN = math.nan


def camera_with(spool, stream, **values):
    """Give the state of a camera whose latest frame is 100 s old, which is not yet stale."""
    captured_at = (datetime.now(UTC) - timedelta(seconds=100)).isoformat()
    common = {"captured_at": captured_at, "quality": "good"}
    for fields in values.values():
        fields.update(common | fields)
        fields.get("lump", {}).update(common)
    answer = HeartbeatAnswer(
        time_zone="UTC",
        measuring_key="1",
        wanted=[],
        has_image=True,
        values=values,
        time=datetime.now(UTC),
    )
    camera = CameraConfig(stream=stream, source=".", stale_after_s=3600)
    # It goes on hearing from the server for as long as the test takes.
    heard_at = time.monotonic() + 3600
    return SharedState(
        camera, spool, False, threading.Event(), last_answer=answer, heard_at=heard_at
    )


@pytest.fixture
def crusher(spool):
    curve = {"sieves_mm": [4, 8, 9], "value": [20, 55, 60], "d50_mm": 7.5, "t_per_h": 450}
    lump = {"limit_mm": 90, "count": 3, "size_mm": 120}
    return camera_with(spool, 70_000, psd=curve | {"lump": lump})


@contextmanager
def publishing(publish, config, states, port):
    stop = threading.Event()
    thread = threading.Thread(target=publish, args=(config, states, stop))
    thread.start()
    try:
        wait_for_port(port)
        yield
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def control_room(spool, crusher):
    film = camera_with(spool, 2, mass={"value": 12.5, "interval": [11, 14], "quality": "uncertain"})
    config = ModbusConfig(port=free_port())
    with (
        publishing(modbus.publish, config, [crusher, film], config.port),
        ModbusTcpClient("127.0.0.1", port=config.port, timeout=60) as client,
    ):
        yield client


def words(client, address, count):
    return client.read_holding_registers(address, count=count, device_id=255).registers


def floats(client, address, count):
    values = np.array(words(client, address, 2 * count), ">u2").view(">f4").tolist()
    return pytest.approx(values, nan_ok=True)


def test_the_modbus_map_is_as_the_manual_says(control_room):
    assert words(control_room, 2, 2) == [1, 70_000 - 65_536]
    quality, age_s = words(control_room, 70, 2)
    assert quality == 1
    assert 100 <= age_s < 1000
    assert floats(control_room, 72, 11) == [NAN, 7.5, *[NAN] * 8, 450]
    assert floats(control_room, 52, 4) == [1, 120, 90, 3]
    assert floats(control_room, 200, 5) == [NAN, 20, NAN, 55, NAN]
    assert floats(control_room, 300, 5) == [2, 4, 5.6, 8, 11.2]
    assert words(control_room, 10, 2) == [0, 65535]
    assert floats(control_room, 32, 3) == [NAN] * 3
    assert control_room.read_input_registers(1010).registers == [2]
    assert floats(control_room, 1012, 4) == [12.5, 11, 14, NAN]
    assert control_room.read_holding_registers(2000).exception_code == 2
    first_count = words(control_room, 0, 1)
    until(lambda: words(control_room, 0, 1) != first_count)


def test_stale_modbus_values_are_nan(control_room, crusher):
    crusher.heard_at = time.monotonic() - 60
    assert words(control_room, 70, 1) == [4]
    assert floats(control_room, 74, 1) == [NAN]
    assert floats(control_room, 52, 1) == [NAN]


def test_modbus_writes_get_an_exception(control_room):
    answers = [
        control_room.write_register(74, 1),
        control_room.write_registers(74, [1, 2]),
        control_room.write_coil(0, True),
        control_room.write_coils(0, [True]),
        control_room.mask_write_register(address=74, and_mask=0, or_mask=1),
        control_room.readwrite_registers(read_count=1, write_address=74, values=[1]),
    ]
    assert [answer.function_code - 0x80 for answer in answers] == [6, 16, 5, 15, 22, 23]
    assert {answer.exception_code for answer in answers} == {1}
    assert floats(control_room, 74, 1) == [7.5]


def test_opcua_gives_nan_for_a_missing_value_and_both_timestamps(crusher):
    port = free_port()
    config = OpcUaConfig(f"opc.tcp://127.0.0.1:{port}/")
    with (
        publishing(opcua.publish, config, [crusher], port),
        OpcUaClient(config.endpoint, timeout=60) as client,
    ):

        def read(name):
            node = client.get_node(f"ns=2;s=stream-70000.{name}")
            return node.read_data_value(raise_on_bad_status=False)

        until(lambda: read("lump_quality").Value.Value == "good")
        assert read("t_per_h").Value.Value == 450
        missing = read("d10_mm")
        assert math.isnan(missing.Value.Value)
        assert missing.StatusCode.name == "BadNoData"
        assert missing.ServerTimestamp - missing.SourceTimestamp >= timedelta(seconds=100)

        notified = []
        handler = SimpleNamespace(
            datachange_notification=lambda _, value, __: notified.append(value)
        )
        d50 = client.get_node("ns=2;s=stream-70000.d50_mm")
        client.create_subscription(50, handler).subscribe_data_change(d50)
        until(lambda: notified)
        crusher.heard_at = time.monotonic() - 60
        until(lambda: len(notified) > 1)
        assert notified[:2] == pytest.approx([7.5, NAN], nan_ok=True)
