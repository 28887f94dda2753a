"""The agent as a process, sending folders and videos to a real server."""

import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import av
import pytest

from tests.journeys.peers import estimates_of
from tests.pictures import encoded, film, rubble
from tests.plcs import until
from tests.receivers import free_port

PATIENCE_S = 300
AGENT_WITH_A_CLOCK_TEN_MINUTES_SLOW = """
from datetime import datetime, timedelta

from beltlab.agent import heartbeat
from beltlab.cli.main import main

class SlowClock(datetime):
    @staticmethod
    def now(zone):
        return datetime.now(zone) - timedelta(minutes=10)

heartbeat.datetime = SlowClock
main()
"""


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "camera"
    path.mkdir()
    return path


def options_for(server, provisioned):
    return "--server", server.url, "--stream", provisioned["stream"]


@pytest.fixture
def send(server, agent):
    """Give a function that starts an agent, to send a source to a provisioned stream."""

    def start(provisioned, source, *options):
        return agent(provisioned, *options_for(server, provisioned), source, *options)

    return start


def set_modified(path, timestamp):
    os.utime(path, (timestamp, timestamp))


def write_video(path):
    """Write three seconds at ten frames a second."""
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 10, width=200, height=150)
        for number in range(30):
            frame = av.VideoFrame.from_ndarray(film(number % 5).image)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def test_a_thousand_frames_give_a_thousand_estimates_whatever_is_killed(server, send, folder):
    server.environment["BELTLAB_LEASE_S"] = "10"  # What a killed worker held waits for this long.
    server.port = free_port()
    belt, api = server.start().provision("mass")
    pictures = [encoded(film(seed).image, "JPEG") for seed in range(7)]
    names = [f"{number:04}.jpg" for number in range(1000)]

    def write_pictures():
        for number, name in enumerate(names):
            (folder / name).write_bytes(pictures[number % 7])
            time.sleep(0.01)

    def wait_for_estimates(count):
        server.until(lambda: len(estimates_of(api, belt)) >= count)

    def kill_and_restart(process):
        process.kill()
        process.wait()
        return send(belt, folder, "--delete")

    camera = threading.Thread(target=write_pictures)
    camera.start()
    running = send(belt, folder, "--delete")
    wait_for_estimates(60)
    running = kill_and_restart(running)
    wait_for_estimates(200)
    worker = next(child for child in server.children() if child.cmdline()[-1] == "cpu")
    worker.kill()
    wait_for_estimates(350)
    running = kill_and_restart(running)
    wait_for_estimates(500)
    assert server.stop(signal.SIGKILL) == []
    server.start()
    camera.join()
    wait_for_estimates(1000)

    running.terminate()
    assert running.wait(PATIENCE_S) == 0
    assert send(belt, folder, "--once").wait(PATIENCE_S) == 0
    assert sorted(estimate["image"] for estimate in estimates_of(api, belt)) == names
    assert list(folder.iterdir()) == []


def test_folders_and_videos(server, agent, send, folder, tmp_path):
    belt, api = server.start().provision("mass", "--time-zone", "Asia/Tokyo")
    whole = encoded(film(1).image, "JPEG")
    half_written = folder / "A1_20260302_090000.jpg"
    half_written.write_bytes(whole[:900])
    set_modified(half_written, time.time() + PATIENCE_S)  # However long the agent takes to start.
    old_junk = folder / "B_20260302_090001.jpg"
    old_junk.write_bytes(b"junk")
    set_modified(old_junk, 0)
    running = send(belt, folder, "--once", "--pattern", "{sample}_%Y%m%d_%H%M%S")
    server.until(lambda: "is not sent" in running.log.read_text())
    half_written.write_bytes(whole)
    assert running.wait(PATIENCE_S) == 2
    assert len(list(folder.iterdir())) == 2
    (estimate,) = server.until(lambda: estimates_of(api, belt))
    assert estimate["sample"] == "A1"
    assert estimate["captured_at"] == "2026-03-02T00:00:00Z"

    video = tmp_path / "belt.mp4"
    write_video(video)
    for _ in range(2):  # The second run adds nothing.
        running = send(belt, video, "--once", "--rate", 2, "--start", "2026-03-03T09:00:00")
        assert running.wait(PATIENCE_S) == 0
    server.until(lambda: len(estimates_of(api, belt)) == 7)
    times = [datetime.fromisoformat(each["captured_at"]) for each in estimates_of(api, belt)]
    assert max(times) == datetime(2026, 3, 3, 0, 0, 2, 500_000, UTC)

    refused = agent({"token": "blt_wrong"}, *options_for(server, belt), folder)
    assert refused.wait(PATIENCE_S) == 2
    assert "401" in refused.log.read_text()


def test_a_full_spool_stops_intake_loudly_and_a_wrong_clock_is_corrected(
    server, spawn, folder, tmp_path
):
    server.start_web_only()
    belt, api = server.provision("mass")
    server.stop()
    server.port = api.base_url.port
    taken_at = datetime.now(UTC)
    for seed in range(6):
        path = folder / f"{seed}.png"
        path.write_bytes(encoded(film(seed).image))
        set_modified(path, taken_at.timestamp() - 600)
    program = [sys.executable, "-P", "-c", AGENT_WITH_A_CLOCK_TEN_MINUTES_SLOW, "agent"]
    options = ["--once", "--spool", tmp_path / "spool", "--spool-gb", 1e-4]
    command = [*program, *options_for(server, belt), folder, *options]
    running = spawn(*command, BELTLAB_TOKEN=belt["token"])
    until(lambda: "spool is full" in running.log.read_text())

    server.start()
    assert running.wait(PATIENCE_S) == 0
    server.until(lambda: len(estimates_of(api, belt)) == 6)
    for estimate in estimates_of(api, belt):
        error = datetime.fromisoformat(estimate["captured_at"]) - taken_at
        assert abs(error) < timedelta(seconds=15)


def values_by_image(api, provisioned):
    return {estimate["image"]: estimate["value"] for estimate in estimates_of(api, provisioned)}


def images_on_the_server(api, provisioned):
    names = []
    for estimate in estimates_of(api, provisioned):
        if api.get(f"frames/{estimate['frame']}/outlines/").is_success:
            names.append(estimate["image"])
    return sorted(names)


def test_measuring_in_the_plant_gives_the_same_results_and_sends_only_a_samples_images(
    server, send, folder
):
    setup = ("--mm-per-px", "0.6", "--roi", "8,8,300,300", "--sample-duration", "3")
    server.start()
    in_plant, api = server.provision("psd", *setup, stream="A")
    on_server, _ = server.provision("psd", *setup, stream="B")
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
    for second in range(8):
        path = folder / f"{second}.png"
        path.write_bytes(encoded(rubble(second % 3).image))
        set_modified(path, start.timestamp() + second)
    assert send(on_server, folder, "--once").wait(PATIENCE_S) == 0
    assert send(in_plant, folder, "--once", "--local").wait(PATIENCE_S) == 0
    server.until(lambda: len(estimates_of(api, in_plant) + estimates_of(api, on_server)) == 16)
    curves = values_by_image(api, in_plant)
    for image, curve in values_by_image(api, on_server).items():
        # The two runtimes round differently, and these frames hold few stones.
        assert curves[image] == pytest.approx(curve, abs=2)
    assert images_on_the_server(api, in_plant) == []

    sampled_at = start + timedelta(seconds=4)
    sheet = f"sample,stream,sampled_at,sieve_mm,passing_pct\nS,A,{sampled_at.isoformat()},8,20"
    api.post(f"plants/{in_plant['plant']}/lab-imports/", files={"file": sheet})
    server.until(lambda: api.get("comparisons/").json()["results"])
    assert send(in_plant, folder, "--once", "--local").wait(PATIENCE_S) == 0
    assert images_on_the_server(api, in_plant) == ["3.png", "4.png", "5.png"]
