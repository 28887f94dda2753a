"""Publishing to an MQTT broker. It subscribes to nothing, so it takes no commands."""

import json
import threading
from typing import TYPE_CHECKING
from uuid import uuid4

from beltlab.agent.config import MqttConfig
from beltlab.agent.readings import readings_of
from beltlab.agent.state import AgentPart, SharedState

if TYPE_CHECKING:
    from paho.mqtt.client import Client
    from paho.mqtt.reasoncodes import ReasonCode

PUBLISH_EVERY_S = 1


def publish(config: MqttConfig, states: list[SharedState], stop: threading.Event) -> None:
    """Publish each camera's readings until the agent stops."""
    status_topic = f"{config.topic}/status"
    client = _connect(config, status_topic)
    try:
        while not stop.wait(PUBLISH_EVERY_S):
            for state in states:
                _publish_camera(client, config, state)
    finally:
        if client.is_connected():
            farewell = client.publish(status_topic, "offline", qos=1, retain=True)
            farewell.wait_for_publish(timeout=2)
        client.disconnect()
        client.loop_stop()


def _connect(config: MqttConfig, status_topic: str) -> "Client":
    """Start a client that connects, and connects again, in a thread of its own."""
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    # By the id, a new connection ends the old one, whose will would otherwise follow "online".
    client = Client(CallbackAPIVersion.VERSION2, client_id=f"beltlab{uuid4().hex[:16]}")
    client.username_pw_set(config.username, config.password)
    if config.tls:
        client.tls_set()
    client.will_set(status_topic, "offline", qos=1, retain=True)

    def say_online(
        _client: object, _data: object, _flags: object, answer: "ReasonCode", _properties: object
    ) -> None:
        if not answer.is_failure:
            client.publish(status_topic, "online", qos=1, retain=True)

    client.on_connect = say_online
    client.reconnect_delay_set(min_delay=1, max_delay=10)
    client.connect_async(config.host, config.port, keepalive=10)
    client.loop_start()
    return client


def _publish_camera(client: "Client", config: MqttConfig, state: SharedState) -> None:
    if not client.is_connected():
        message = f"The MQTT broker {config.host} does not let the agent in."
        state.report_trouble(AgentPart.MQTT, message)
        return
    state.clear_trouble(AgentPart.MQTT)
    for name, reading in readings_of(state).items():
        body = {
            "quality": reading.quality,
            "captured_at": reading.captured_at.isoformat(),
            **reading.numbers,
        }
        # Not retained: a broker would go on calling the values good after the agent has died.
        client.publish(f"{config.topic}/{state.camera.label}/{name}", json.dumps(body))
