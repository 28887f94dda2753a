"""Publishing to an MQTT broker. It subscribes to nothing, so it takes no commands."""

import json
import threading

from beltlab.agent.config import Mqtt
from beltlab.agent.readings import readings_of
from beltlab.agent.state import State


def publish(config: Mqtt, states: list[State], stop: threading.Event) -> None:
    """Values are not retained: a broker would go on calling them good after the agent has died."""
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    client, status = Client(CallbackAPIVersion.VERSION2), f"{config.topic}/status"
    client.username_pw_set(config.username, config.password)
    if config.tls:
        client.tls_set()
    client.will_set(status, "offline", qos=1, retain=True)

    def greet(*_: object) -> None:
        client.publish(status, "online", qos=1, retain=True)

    client.on_connect = greet
    client.reconnect_delay_set(1, 10)
    client.connect_async(config.host, config.port, keepalive=10)
    client.loop_start()
    try:
        while not stop.wait(1):
            for state in states:
                if not client.is_connected():
                    state.complain(
                        "MQTT broker", f"The MQTT broker {config.host} does not let the agent in."
                    )
                    continue
                state.is_well("MQTT broker")
                for quantity, reading in readings_of(state).items():
                    body = {
                        "quality": reading.quality,
                        "captured_at": reading.captured_at.isoformat(),
                    }
                    client.publish(
                        f"{config.topic}/{state.camera.label}/{quantity}",
                        json.dumps(body | reading.numbers),
                    )
    finally:
        if client.is_connected():
            client.publish(status, "offline", qos=1, retain=True).wait_for_publish(2)
        client.disconnect()
        client.loop_stop()
