"""From a folder of rubble and a Modbus belt scale to tonnes by size class, and back to a PLC."""

import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from tests.pictures import encoded, rubble
from tests.plcs import ModbusPlc, words_of
from tests.receivers import free_port

AGENT_CONFIG = """
server = "{server_url}"
modbus = {{port = {modbus_port}}}

[[plc]]
address = "{plc_address}"

[[camera]]
stream = {stream_id}
source = "{folder}"
stale_after_s = 600
running = {{holding = 0, bit = 2}}
speed = {{holding = 1, type = "uint16", unit = "m/min"}}
scale = {{holding = 2, type = "uint32", word_order = "low_first", unit = "kg"}}
"""
PATIENT_AGENT = """
from beltlab.agent.belt import summing
from beltlab.agent.plc import modbus_client
from beltlab.cli.main import main
summing.LONGEST_SILENCE_MS = 60_000
modbus_client.TIMEOUT_S = 60
main()
"""
"""A busy machine must leave no gap in the signals."""
FRAMES = 12
KG_A_FRAME = 125
FIRST_TOTAL_KG = 2**32 - 700
"""The totaliser wraps on the way."""


def show_belt(plc, is_running, counted_kg):
    total = words_of((FIRST_TOTAL_KG + counted_kg) % 2**32, "uint32")
    was_read = threading.Event()

    def total_words():
        was_read.set()
        return total[::-1]

    plc.holding = {0: [4 * is_running], 1: [120 * is_running], 2: total_words}
    return was_read


def test_the_size_classes_add_up_to_what_the_scale_counted(server, spawn, tmp_path):
    crusher, api = server.start().provision("psd", "--mm-per-px", "0.6")
    folder = tmp_path / "camera"
    folder.mkdir()
    pictures = [encoded(np.roll(rubble(1).image, 37 * n, 0), "JPEG") for n in range(FRAMES)]
    counted_t = FRAMES * KG_A_FRAME / 1000
    hour = timedelta(hours=1)
    period = {"starts_at": datetime.now(UTC) - hour, "ends_at": datetime.now(UTC) + hour}

    def total():
        time.sleep(0.4)  # Asked ten times a second, the server has little left for its work.
        answer = api.get(f"streams/{crusher['stream']}/rollups/", params=period)
        return answer.raise_for_status().json()["results"][0]

    def is_complete():
        figures = total()
        return figures["frames"] == FRAMES and figures["scale_tonnes"] > counted_t - 1e-6

    with ModbusPlc() as plc:
        modbus_port = free_port()
        config = tmp_path / "agent.toml"
        config.write_text(
            AGENT_CONFIG.format(
                server_url=server.url,
                stream_id=crusher["stream"],
                folder=folder,
                plc_address=plc.address,
                modbus_port=modbus_port,
            )
        )
        show_belt(plc, False, 0)
        command = [sys.executable, "-P", "-c", PATIENT_AGENT, "agent", "--config", config]
        plant_pc = {"BELTLAB_TOKEN": crusher["token"], "BELTLAB_HOME": str(tmp_path / "plant-pc")}
        running = spawn(*command, **plant_pc)
        server.until(lambda: total().get("scale_tonnes") == 0)
        for number, picture in enumerate(pictures, 1):
            (folder / f"{number:02}.jpg").write_bytes(picture)
            # Steps that the agent had missed would look like a reset at the wrap.
            assert show_belt(plc, True, number * KG_A_FRAME).wait(120)
        show_belt(plc, False, FRAMES * KG_A_FRAME)
        server.until(is_complete)

        with ModbusTcpClient("127.0.0.1", port=modbus_port, timeout=60) as control_room:

            def published_t_per_h():
                words = control_room.read_holding_registers(92, count=2).registers
                return np.array(words, ">u2").view(">f4").item()

            server.until(lambda: published_t_per_h() > 0)

        running.kill()
        running.wait()
        assert spawn(*command, "--once", **plant_pc).wait(120) == 0
        assert set(plc.function_codes) == {3}

    figures = total()
    sized_t = sum(size_class["tonnes"] for size_class in figures["size_classes"])
    assert figures["scale_tonnes"] == pytest.approx(counted_t)
    assert sized_t + figures["not_sized_tonnes"] == pytest.approx(counted_t)
    assert sized_t > 0.7 * counted_t
