"""One bad frame, reading, folder or token never stops the rest."""

import random
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from beltlab.agent import local, running
from beltlab.agent.belt.sending import send_oldest_readings
from beltlab.agent.belt.store import ReadingStore
from beltlab.agent.config import CameraConfig, parse_config
from beltlab.agent.frame_queue import MeasuringFailed
from beltlab.agent.link import NotAllowed, RequestFailed
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool_rows import SpoolNote, SpoolState
from beltlab.agent.state import SharedState
from beltlab.agent_messages import (
    BeltReading,
    FrameReceipt,
    HeartbeatAnswer,
    PackedMeasurement,
    SetupMessage,
)
from estimators.errors import BadInput
from estimators.imaging.measuring import Measurement
from estimators.mass.quantity import MASS
from tests.pictures import encoded, rubble
from tests.plcs import until
from tests.spooling import NOON, add_frame

KEY = f"1-mass{MASS.extractor}"
FAILED = RequestFailed("The server answers 500.")


@pytest.fixture
def state(spool):
    for second, name in enumerate(["old", "new", "newest"]):
        add_frame(spool, name, second)
    spool.write_notes({SpoolNote.MEASURING_KEY: KEY})
    camera = CameraConfig(stream=1, source=".", local=True)
    return SharedState(camera, spool, once=False, stop=threading.Event(), heard_at=0)


@pytest.fixture
def link(monkeypatch):
    """That of any agent which the test makes."""
    link = Mock()
    link.fetch_setup.return_value = SetupMessage()
    link.heartbeat.side_effect = heartbeat_answer
    link.send_features.side_effect = lambda frames: [FrameReceipt(frame_id=1)] * len(frames)
    monkeypatch.setattr(running, "ServerLink", lambda *_: link)
    return link


def heartbeat_answer(_report):
    now = datetime.now(UTC)
    return HeartbeatAnswer(
        time_zone="UTC", measuring_key=KEY, wanted=[], has_image=True, values={}, time=now
    )


def names(spool, spool_state):
    return [frame.name for frame in spool.newest_frames(spool_state, 9)]


def agent_of(tmp_path, cameras, once=False):
    config = parse_config({"server": "http://127.0.0.1", "camera": cameras})
    return running.Agent(config, "blt_x", once, tmp_path / "spools", redact=str)


@contextmanager
def at_work(agent):
    thread = threading.Thread(target=agent.run)
    thread.start()
    try:
        yield
    finally:
        agent.stop.set()
        thread.join()


def camera_with_image(tmp_path, stream):
    folder = tmp_path / f"camera{stream}"
    folder.mkdir()
    (folder / f"{stream}.png").write_bytes(encoded(rubble(1).image))
    return {"stream": stream, "source": str(folder)}


def test_a_frame_whose_measuring_fails_waits_for_the_others(state, link, monkeypatch):
    measured = Measurement(features={}, refusals={}), None
    measure_file = Mock(side_effect=[MemoryError(), measured, measured, measured])
    monkeypatch.setattr(local, "measure_file", measure_file)
    monkeypatch.setattr(local, "FRAMES_AT_A_TIME", 1)
    measurer = local.LocalMeasurer(state, link)
    with pytest.raises(MeasuringFailed, match=r"newest waits.*MemoryError"):
        measurer.step()
    assert measurer.step() and measurer.step()
    assert names(state.spool, SpoolState.NEW) == ["newest"]
    assert state.unsent == 1
    assert measurer.step()
    assert names(state.spool, SpoolState.NEW) == []
    assert state.unsent == 0


def test_a_frame_with_a_key_that_the_agent_cannot_follow_waits_for_the_others(state, link):
    newest = state.spool.newest_frame(SpoolState.NEW)
    state.spool.move([newest], SpoolState.NEW, PackedMeasurement(measuring_key="1-mass999"))
    measurer = local.LocalMeasurer(state, link)
    with pytest.raises(NotAllowed):
        measurer.step()
    assert measurer.step()
    assert names(state.spool, SpoolState.NEW) == ["newest"]


def test_once_ends_though_a_frame_can_never_be_measured(tmp_path, link, monkeypatch):
    monkeypatch.setattr(local, "measure_file", Mock(side_effect=ZeroDivisionError))
    monkeypatch.setattr(running, "WAIT_FOR_WANTED_IMAGES_S", 0)
    agent = agent_of(tmp_path, [camera_with_image(tmp_path, 1) | {"local": True}], once=True)
    with pytest.raises(BadInput, match="1 of the images could not be sent"):
        agent.run()


def test_once_ends_though_its_source_always_fails(tmp_path, link, monkeypatch):
    monkeypatch.setattr("beltlab.agent.folder.list_photos", Mock(side_effect=TypeError))
    with pytest.raises(BadInput, match="could not be sent"):
        agent_of(tmp_path, [camera_with_image(tmp_path, 1)], once=True).run()


def test_features_that_the_server_fails_on_hold_up_no_others_and_no_image(state, link):
    def receipts(frames):
        if "newest" in [frame.name for frame in frames]:
            raise FAILED
        return [FrameReceipt(frame_id=1)] * len(frames)

    link.send_features.side_effect = receipts
    spool = state.spool
    frames = spool.newest_frames(SpoolState.NEW, 9)
    spool.move(frames, SpoolState.MEASURED, PackedMeasurement(measuring_key=KEY))
    sender = FrameSender(state, link)
    with pytest.raises(RequestFailed, match="newest waits"):
        sender.step()
    assert sender.step()
    assert names(spool, SpoolState.KEPT) == ["new", "old"]

    spool.move([spool.newest_frame(SpoolState.KEPT)], SpoolState.WANTED)
    with pytest.raises(RequestFailed, match="newest waits"):
        sender.step()
    assert link.send_image.call_args.args[1] == "new"
    assert names(spool, SpoolState.MEASURED) == ["newest"]


def test_a_belt_reading_that_the_server_fails_on_holds_up_no_others(tmp_path, link, monkeypatch):
    monkeypatch.setattr("beltlab.agent.belt.sending.random", random.Random(1))
    times = [NOON + timedelta(seconds=5 * number) for number in range(21)]
    readings = [BeltReading(starts_at=times[n], ends_at=times[n + 1], mass_kg=n) for n in range(20)]
    stored_kg = []

    def receive(sent):
        if readings[7] in sent:
            raise FAILED
        stored_kg.extend(reading.mass_kg for reading in sent)

    link.send_belt_readings.side_effect = receive
    store = ReadingStore(tmp_path / "spool.belt")
    store.add(readings)
    for _ in range(30):
        with suppress(RequestFailed):
            send_oldest_readings(store, link)
    assert store.oldest(99) == [readings[7]]
    assert sorted(stored_kg) == [kg for kg in range(20) if kg != 7]
    store.close()


def test_damaged_belt_readings_do_not_replace_a_damaged_spool(tmp_path):
    (tmp_path / "spool.damaged").write_text("Frames to recover")
    (tmp_path / "spool.belt").write_text("No database" * 100)
    with pytest.raises(OSError, match="is damaged"):
        ReadingStore(tmp_path / "spool.belt").oldest(1)
    assert (tmp_path / "spool.damaged").read_text() == "Frames to recover"


def test_a_folder_that_is_missing_at_the_start_stops_no_other_camera(tmp_path, link):
    cameras = [camera_with_image(tmp_path, 1), {"stream": 2, "source": str(tmp_path / "camera2")}]
    with pytest.raises(BadInput, match="no folder"):
        agent_of(tmp_path, cameras[1:])
    with pytest.raises(BadInput, match="no folder"):
        agent_of(tmp_path, cameras[::-1], once=True)
    with at_work(agent_of(tmp_path, cameras)):
        until(lambda: link.send_image.call_count == 1)
        camera_with_image(tmp_path, 2)
        until(lambda: link.send_image.call_count == 2)
    assert [call.args[1] for call in link.send_image.call_args_list] == ["1.png", "2.png"]


def test_cameras_that_were_not_let_in_at_the_start_ask_again(tmp_path, link, monkeypatch):
    monkeypatch.setattr(running, "ASK_AGAIN_AFTER_S", 0.05)
    link.heartbeat.side_effect = NotAllowed("The server answers 404.")
    with at_work(agent_of(tmp_path, [camera_with_image(tmp_path, n) for n in (1, 2)])):
        until(lambda: link.heartbeat.call_count >= 2)
        link.heartbeat.side_effect = heartbeat_answer
        until(lambda: link.send_image.call_count == 2)
    assert sorted(call.args[1] for call in link.send_image.call_args_list) == ["1.png", "2.png"]
