import json
import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pytest
from asyncua import ua
from asyncua.sync import Client as OpcUaClient
from paho.mqtt import client as mqtt

from tests.journeys.peers import free_port, program, wait_for_port
from tests.pictures import encoded, film, rubble


def to(server, made):
    return "--server", server.url, "--stream", made["stream"]


def estimates(api, made):
    return api.get("estimates/", params={"stream": made["stream"], "page_size": 5000}).json()[
        "results"
    ]


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "camera").mkdir()
    return path


def test_a_thousand_frames_give_a_thousand_estimates_whatever_is_killed(server, agent, folder):
    server.port = free_port()
    made, api = server.start().provision("mass")
    pictures = [encoded(film(seed).image, "JPEG") for seed in range(7)]

    def camera():
        for number in range(1000):
            (folder / f"{number:04}.jpg").write_bytes(pictures[number % 7])
            time.sleep(0.01)

    (writer := threading.Thread(target=camera)).start()
    running = agent(made, *to(server, made), folder, "--delete")
    for count, victim in ((60, "agent"), (200, "worker"), (350, "agent"), (500, "server")):
        server.until(lambda count=count: len(estimates(api, made)) >= count)
        if victim == "agent":
            running.kill()
            running.wait()
            running = agent(made, *to(server, made), folder, "--delete")
        elif victim == "worker":
            next(child for child in server.children() if child.cmdline()[-1] == "cpu").kill()
        else:
            server.stop(signal.SIGKILL)
            server.start()
    writer.join()
    server.until(lambda: len(estimates(api, made)) >= 1000)
    running.terminate()
    assert running.wait(20) == 0 and agent(made, *to(server, made), folder, "--once").wait(30) == 0
    assert sorted(e["image"] for e in estimates(api, made)) == [f"{n:04}.jpg" for n in range(1000)]
    assert list(folder.iterdir()) == []


def test_folders_and_videos(server, agent, folder, tmp_path):
    made, api = server.start().provision("mass", "--time-zone", "Asia/Tokyo")
    whole = encoded(film(1).image, "JPEG")
    for name, data in {
        "A1_20260302_090000.jpg": whole[:900],
        "B_20260302_090001.jpg": b"junk",
    }.items():
        (folder / name).write_bytes(data)
    os.utime(folder / "B_20260302_090001.jpg", (0, 0))
    running = agent(
        made, *to(server, made), folder, "--once", "--pattern", "{sample}_%Y%m%d_%H%M%S"
    )
    server.until(lambda: "is not sent" in running.log.read_text())
    (folder / "A1_20260302_090000.jpg").write_bytes(whole)
    assert running.wait(30) == 2 and len(list(folder.iterdir())) == 2
    (found,) = server.until(lambda: estimates(api, made))
    assert (found["sample"], found["captured_at"]) == ("A1", "2026-03-02T00:00:00Z")

    with av.open(tmp_path / "belt.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 10, width=200, height=150)
        for number in range(30):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(film(number % 5).image)))
        video.mux(stream.encode())
    for _ in range(2):
        options = ["--once", "--rate", 2, "--start", "2026-03-03T09:00:00"]
        assert agent(made, *to(server, made), tmp_path / "belt.mp4", *options).wait(30) == 0
    server.until(lambda: len(estimates(api, made)) == 7)
    last = max(datetime.fromisoformat(e["captured_at"]) for e in estimates(api, made))
    assert last == datetime(2026, 3, 3, 0, 0, 2, 500_000, UTC)

    refused = agent({"token": "blt_wrong"}, *to(server, made), folder)
    assert refused.wait(30) == 2 and "401" in refused.log.read_text()


def test_a_full_spool_stops_intake_loudly_and_a_wrong_clock_is_corrected(
    server, spawn, folder, tmp_path
):
    server.port = free_port()
    made, api = server.start().provision("mass")
    server.stop()
    for seed in range(6):
        (folder / f"{seed}.png").write_bytes(encoded(film(seed).image))
        os.utime(folder / f"{seed}.png", (time.time() - 600,) * 2)
    ten_minutes_slow = (
        "import datetime as d, beltlab.agent.sending as s, beltlab.cli.main as m\n"
        "class Slow(d.datetime):\n"
        "    now = staticmethod(lambda zone: d.datetime.now(zone) - d.timedelta(minutes=10))\n"
        "s.datetime = Slow; m.main()"
    )
    options = ["--once", "--spool", tmp_path / "spool", "--spool-gb", 1e-4]
    running = spawn(
        sys.executable,
        "-P",
        "-c",
        ten_minutes_slow,
        "agent",
        *to(server, made),
        folder,
        *options,
        BELTLAB_TOKEN=made["token"],
    )
    deadline = time.monotonic() + 30
    while "spool is full" not in running.log.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    server.start()
    assert running.wait(60) == 0
    server.until(lambda: len(estimates(api, made)) == 6)
    for estimate in estimates(api, made):
        assert datetime.now(UTC) - datetime.fromisoformat(estimate["captured_at"]) < timedelta(
            minutes=2
        )


def test_measuring_in_the_plant_gives_the_same_results_and_sends_only_a_samples_images(
    server, agent, folder
):
    options = ("--mm-per-px", "0.6", "--roi", "8,8,300,300", "--sample-duration", "3")
    server.start()
    (local, api), (whole, _) = (server.provision("psd", *options, stream=name) for name in "AB")
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
    for second in range(8):
        (path := folder / f"{second}.png").write_bytes(encoded(rubble(second % 3).image))
        os.utime(path, (start.timestamp() + second,) * 2)
    assert agent(whole, *to(server, whole), folder, "--once").wait(60) == 0
    assert agent(local, *to(server, local), folder, "--once", "--local").wait(90) == 0
    server.until(lambda: len(estimates(api, local) + estimates(api, whole)) == 16)
    ours, theirs = (
        {e["image"]: e["value"] for e in estimates(api, made)} for made in (local, whole)
    )
    assert ours == theirs

    def with_images():
        return sorted(
            e["image"]
            for e in estimates(api, local)
            if api.get(f"frames/{e['frame']}/outlines/").is_success
        )

    assert with_images() == []
    taken = start + timedelta(seconds=4)
    sheet = f"sample,stream,sampled_at,sieve_mm,passing_pct\nS,A,{taken.isoformat()},8,20"
    api.post(f"plants/{local['plant']}/lab-imports/", files={"file": sheet})
    server.until(lambda: api.get("comparisons/").json()["results"])
    assert agent(local, *to(server, local), folder, "--once", "--local").wait(90) == 0
    assert with_images() == ["3.png", "4.png", "5.png"]


def publish(url, stop):
    """A camera, as mediamtx's source."""
    with av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as out:
        stream = out.add_stream("mpeg4", 10, width=320, height=320, gop_size=5, bit_rate=4_000_000)
        for number in range(10**6):
            frame = av.VideoFrame.from_ndarray(np.roll(rubble(1).image, 7 * number, 0))
            frame.pts = number
            out.mux(stream.encode(frame))
            if stop.wait(0.1):
                return


def test_an_rtsp_camera_that_stalls_and_the_control_room(server, agent, spawn, tmp_path):
    made, api = server.start().provision("psd", "--mm-per-px", "0.6")
    rtsp, broker, opcua = free_port(), free_port(), free_port()
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "viewer", "pass": "s3cret-word", "permissions": [{"action": "read"}]},
    ]
    off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    settings = {
        "rtspAddress": f"127.0.0.1:{rtsp}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": users,
    }
    (tmp_path / "mediamtx.yml").write_text(json.dumps(settings | off | {"paths": {"belt": {}}}))
    (tmp_path / "mosquitto.conf").write_text(f"listener {broker} 127.0.0.1\nallow_anonymous true\n")
    media = spawn(program("mediamtx"), tmp_path / "mediamtx.yml")
    spawn(program("mosquitto"), "-c", tmp_path / "mosquitto.conf")
    wait_for_port(rtsp), wait_for_port(broker)
    (tmp_path / "agent.toml").write_text(
        f'server = "{server.url}"\nmqtt = {{host = "127.0.0.1", port = {broker}}}\n'
        f'opcua = {{endpoint = "opc.tcp://127.0.0.1:{opcua}/"}}\n'
        f'[[camera]]\nname = "crusher"\nstream = {made["stream"]}\nrate = 2\nstale_after_s = 4\n'
        f'source = "rtsp://viewer:s3cret-word@127.0.0.1:{rtsp}/belt"\n'
    )
    heard, listener = {}, mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    listener.on_message = lambda _, __, message: heard.update({message.topic: message.payload})
    listener.connect("127.0.0.1", broker)
    listener.subscribe("beltlab/#")
    listener.loop_start()

    def quality():
        return json.loads(heard.get("beltlab/crusher/psd", "{}")).get("quality")

    running, stop = agent(made, "--config", tmp_path / "agent.toml"), threading.Event()
    server.until(lambda: "gives no picture" in running.log.read_text())
    camera = threading.Thread(target=publish, args=(f"rtsp://127.0.0.1:{rtsp}/belt", stop))
    camera.start()
    try:
        server.until(lambda: quality() == "uncertain")
        wait_for_port(opcua)
        with OpcUaClient(f"opc.tcp://127.0.0.1:{opcua}/") as control_room:
            d50 = control_room.get_node("ns=2;s=crusher.d50_mm")

            def status():
                return d50.read_data_value(raise_on_bad_status=False).StatusCode.name

            server.until(lambda: status() == "UncertainSensorNotAccurate")
            assert d50.read_data_value(raise_on_bad_status=False).Value.Value == pytest.approx(
                json.loads(heard["beltlab/crusher/psd"])["d50_mm"], rel=0.3
            )
            with pytest.raises(ua.UaStatusCodeError):
                d50.write_value(1.0)

            media.send_signal(signal.SIGSTOP)
            server.until(lambda: quality() == "stale" and status() == "BadNoCommunication")
            time.sleep(2)
            before = len(estimates(api, made))
            media.send_signal(signal.SIGCONT)
            server.until(
                lambda: len(estimates(api, made)) > before + 2 and quality() == "uncertain"
            )
        running.kill()
        server.until(lambda: heard["beltlab/status"] == b"offline")
    finally:
        stop.set()
        media.send_signal(signal.SIGCONT)
        camera.join()
        listener.loop_stop()
        listener.disconnect()
    assert "works again" in running.log.read_text() and "s3cret" not in running.log.read_text()
