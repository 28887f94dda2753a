"""The clock, the disk and the link, between a belt's signals and the server."""

import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from beltlab.agent.belt import recording
from beltlab.agent.belt.sending import send_oldest_readings
from beltlab.agent.belt.store import ReadingStore
from beltlab.agent.config import CameraConfig
from beltlab.agent.link import RequestRejected, Unreachable
from beltlab.agent.plc.settings import Role, SignalConfig
from beltlab.agent.plc.values import PlcNumber
from beltlab.agent.spool_rows import SpoolNote
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent_messages import BeltReading

START = datetime(2027, 1, 1, tzinfo=UTC)


def reading(start_s):
    starts_at = START + timedelta(seconds=start_s)
    return BeltReading(starts_at=starts_at, ends_at=starts_at + timedelta(seconds=5), mass_kg=1.5)


@pytest.fixture
def store(tmp_path):
    with closing(ReadingStore(tmp_path / "belt", most_kept=30)) as store:
        yield store


class Plant:
    """A belt that carries 100 kg a second, and a PC whose clock can be set."""

    def __init__(self, spool, store, monkeypatch):
        self.uptime_s = 0
        self.clock_error_s = 0
        clocks = SimpleNamespace(
            monotonic=lambda: self.uptime_s,
            time=lambda: START.timestamp() + self.uptime_s + self.clock_error_s,
        )
        monkeypatch.setattr(recording, "time", clocks)
        camera = CameraConfig(stream=1, source=".", scale=SignalConfig(unit="t/h"))
        self.state = SharedState(camera, spool, once=False, stop=threading.Event())
        self.recorder = recording.BeltRecorder(self.state, store)

    def hear_from_server(self):
        self.state.spool.write_notes({SpoolNote.CLOCK_OFFSET_S: -self.clock_error_s})
        self.state.heard_at = self.uptime_s

    def run_for(self, seconds):
        for _ in range(2 * seconds):
            self.recorder.record()
            self.recorder.hear(self.uptime_s, {Role.SCALE: PlcNumber(360, "uint16")})
            self.uptime_s += 0.5


@pytest.mark.parametrize("jump_s", [-3600, -20, 20, 3600])
def test_a_clock_that_jumps_leaves_a_gap_until_the_server_is_heard(
    spool, store, monkeypatch, jump_s
):
    plant = Plant(spool, store, monkeypatch)
    plant.clock_error_s = 600
    plant.run_for(10)
    plant.hear_from_server()
    plant.run_for(12)
    plant.clock_error_s += jump_s
    plant.run_for(18)
    assert "clock has jumped" in plant.state.troubles[AgentPart.BELT]
    plant.hear_from_server()
    plant.run_for(4)
    plant.hear_from_server()
    plant.run_for(22)

    readings = store.oldest(100)
    ends_s = [(reading.ends_at - START).total_seconds() for reading in readings]
    assert ends_s == [15, 20, 45, 50, 55, 60, 65]
    assert [reading.mass_kg for reading in readings] == pytest.approx(
        [500, 500, 100, 500, 500, 500, 500]
    )
    assert plant.state.troubles == {}


def test_readings_wait_in_memory_while_the_disk_takes_none(spool, tmp_path, monkeypatch):
    with closing(ReadingStore(tmp_path / "away" / "belt")) as store:
        plant = Plant(spool, store, monkeypatch)
        plant.hear_from_server()
        plant.run_for(12)
        assert "Cannot keep belt readings" in plant.state.troubles[AgentPart.BELT]
        (tmp_path / "away").mkdir()
        plant.run_for(1)
        assert len(store.oldest(100)) == 2


def test_readings_outlast_the_agent_and_never_overlap(store):
    store.add([reading(0), reading(5)])
    store.remove([reading(5)])
    store.close()
    store.add([reading(7), reading(12)])
    assert store.oldest(10) == [reading(0), reading(12)]


def test_a_clock_that_was_a_day_ahead_does_not_block_a_day(store):
    store.add([reading(86_400)])
    store.add([reading(0)])
    assert store.oldest(1) == [reading(0)]


def test_a_full_store_gives_up_the_oldest(store):
    store.add([reading(5 * number) for number in range(40)])
    assert store.is_full
    assert store.oldest(100) == [reading(5 * number) for number in range(10, 40)]


def test_a_damaged_reading_or_file_stops_no_other(store, tmp_path):
    store.add([reading(0), reading(5)])
    with closing(sqlite3.connect(tmp_path / "belt")) as db, db:
        key, data = db.execute("SELECT * FROM readings").fetchone()
        db.execute("UPDATE readings SET reading = ? WHERE ends_us = ?", [data[:-1] + b"!", key])
    assert store.oldest(10) == [reading(5)]

    store.close()
    (tmp_path / "belt").write_bytes(b"?" * 9000)
    with pytest.raises(OSError, match="are lost"):
        store.oldest(10)
    store.add([reading(10)])
    assert store.oldest(10) == [reading(10)]


def test_an_outage_loses_no_reading_and_a_rejected_one_fails_alone(store):
    readings = [reading(5 * number) for number in range(20)]
    received = []

    def fail(_readings):
        raise Unreachable("No link.")

    def receive(sent):
        if readings[7] in sent:
            raise RequestRejected("Too heavy.")
        received.extend(sent)

    store.add(readings)
    with pytest.raises(Unreachable):
        send_oldest_readings(store, SimpleNamespace(send_belt_readings=fail))
    with pytest.raises(RequestRejected, match="rejects 1 belt readings: Too heavy"):
        send_oldest_readings(store, SimpleNamespace(send_belt_readings=receive))
    assert sorted(received, key=lambda sent: sent.starts_at) == readings[:7] + readings[8:]
    assert store.oldest(100) == []
