"""From an RTSP camera, through the agent and the server, to MQTT and OPC UA."""

import itertools
import json
import signal
import threading
import time
from contextlib import contextmanager

import av
import numpy as np
import pytest
from asyncua import ua
from asyncua.sync import Client as OpcUaClient
from paho.mqtt import client as mqtt

from tests.journeys.peers import estimates_of, program, wait_for_port
from tests.pictures import rubble
from tests.receivers import free_port

AGENT_CONFIG = """
server = "{server_url}"
mqtt = {{host = "127.0.0.1", port = {mqtt_port}}}
opcua = {{endpoint = "opc.tcp://127.0.0.1:{opcua_port}/"}}

[[camera]]
name = "crusher"
stream = {stream_id}
rate = 2
stale_after_s = 4
source = "rtsp://viewer:s3cret-word@127.0.0.1:{rtsp_port}/belt"
"""


def start_rtsp_server(spawn, folder, port):
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": "s3cret-word", "permissions": [{"action": "read"}]},
        ],
        "rtmp": False,
        "hls": False,
        "webrtc": False,
        "srt": False,
        "paths": {"belt": {}},
    }
    path = folder / "mediamtx.yml"
    path.write_text(json.dumps(settings))
    process = spawn(program("mediamtx"), path)
    wait_for_port(port)
    return process


def start_mqtt_broker(spawn, folder, port):
    path = folder / "mosquitto.conf"
    path.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    spawn(program("mosquitto"), "-c", path)
    wait_for_port(port)


@contextmanager
def mqtt_listener(port):
    """Give a dict that always holds each topic's latest payload."""
    payloads = {}

    def keep(_client, _user_data, message):
        payloads[message.topic] = message.payload

    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_message = keep
    client.connect("127.0.0.1", port)
    client.subscribe("beltlab/#")
    client.loop_start()
    try:
        yield payloads
    finally:
        client.loop_stop()
        client.disconnect()


def film_a_belt(url, stop):
    with av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as out:
        stream = out.add_stream("mpeg4", 10, width=320, height=320, gop_size=5, bit_rate=4_000_000)
        for number in itertools.count():
            frame = av.VideoFrame.from_ndarray(np.roll(rubble(1).image, 7 * number, 0))
            frame.pts = number
            out.mux(stream.encode(frame))
            if stop.wait(0.1):
                return


@contextmanager
def camera_filming(rtsp_server, port):
    stop = threading.Event()
    camera = threading.Thread(target=film_a_belt, args=(f"rtsp://127.0.0.1:{port}/belt", stop))
    camera.start()
    try:
        yield
    finally:
        stop.set()
        rtsp_server.send_signal(signal.SIGCONT)  # A stalled one would hold the camera up.
        camera.join()


def mqtt_reading(payloads):
    return json.loads(payloads.get("beltlab/crusher/psd", "{}"))


def read(variable):
    return variable.read_data_value(raise_on_bad_status=False)


def test_an_rtsp_camera_that_stalls_and_the_control_room(server, agent, spawn, tmp_path):
    crusher, api = server.start().provision("psd", "--mm-per-px", "0.6")
    rtsp_port = free_port()
    rtsp_server = start_rtsp_server(spawn, tmp_path, rtsp_port)
    mqtt_port = free_port()
    start_mqtt_broker(spawn, tmp_path, mqtt_port)
    opcua_port = free_port()
    config = tmp_path / "agent.toml"
    config.write_text(
        AGENT_CONFIG.format(
            server_url=server.url,
            stream_id=crusher["stream"],
            rtsp_port=rtsp_port,
            mqtt_port=mqtt_port,
            opcua_port=opcua_port,
        )
    )

    with mqtt_listener(mqtt_port) as payloads:

        def wait_for_quality(quality):
            server.until(lambda: mqtt_reading(payloads).get("quality") == quality)

        running = agent(crusher, "--config", config)
        server.until(lambda: "gives no picture" in running.log.read_text())
        with camera_filming(rtsp_server, rtsp_port):
            wait_for_quality("uncertain")
            wait_for_port(opcua_port)
            with OpcUaClient(f"opc.tcp://127.0.0.1:{opcua_port}/") as control_room:
                d50 = control_room.get_node("ns=2;s=crusher.d50_mm")
                server.until(lambda: read(d50).StatusCode.name == "UncertainSensorNotAccurate")
                d50_over_mqtt = mqtt_reading(payloads)["d50_mm"]
                assert read(d50).Value.Value == pytest.approx(d50_over_mqtt, rel=0.3)
                with pytest.raises(ua.UaStatusCodeError):
                    d50.write_value(1.0)

                rtsp_server.send_signal(signal.SIGSTOP)
                wait_for_quality("stale")
                server.until(lambda: read(d50).StatusCode.name == "BadNoCommunication")
                time.sleep(2)
                count_before = len(estimates_of(api, crusher))
                rtsp_server.send_signal(signal.SIGCONT)
                server.until(lambda: len(estimates_of(api, crusher)) > count_before + 2)
                wait_for_quality("uncertain")
            running.kill()
            server.until(lambda: payloads["beltlab/status"] == b"offline")

    log = running.log.read_text()
    assert "works again" in log
    assert "s3cret" not in log
