"""An OPC UA server whose variables can only be read.

asyncua is an extra, so it is imported only where it is used, and its objects have no types here.
"""

import asyncio
import math
import threading
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from beltlab.agent.config import OpcUaConfig
from beltlab.agent.readings import PublishedValue, readings_of
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent_messages import SignalQuality

NAMESPACE = "urn:beltlab"
UPDATE_EVERY_S = 0.5
STATUS_CODES = {
    SignalQuality.GOOD: "Good",
    SignalQuality.UNCERTAIN: "UncertainSensorNotAccurate",
    SignalQuality.BAD: "BadSensorFailure",
    SignalQuality.STALE: "BadNoCommunication",
}


def publish(config: OpcUaConfig, states: list[SharedState], stop: threading.Event) -> None:
    """Serve each camera's readings until the agent stops."""
    asyncio.run(_serve(config, states, stop))


async def _serve(config: OpcUaConfig, states: list[SharedState], stop: threading.Event) -> None:
    from asyncua import ua

    server = await _read_only_server(config)
    namespace = await server.register_namespace(NAMESPACE)
    cameras = []
    for state in states:
        label = state.camera.label
        node_id = ua.NodeId(label, namespace)
        folder = await server.nodes.objects.add_object(node_id, f"{namespace}:{label}")
        cameras.append(_CameraVariables(state, server, namespace, folder))
    async with server:
        while not stop.is_set():
            for camera in cameras:
                await camera.update()
            await asyncio.sleep(UPDATE_EVERY_S)


async def _read_only_server(config: OpcUaConfig) -> Any:
    from asyncua import Server, ua

    server = Server()
    await server.init()
    server.set_endpoint(config.endpoint)
    server.set_server_name("Beltlab agent")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    # Without this, asyncua lets anyone who calls themselves admin write.
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.allow_remote_admin(False)
    return server


class _CameraVariables:
    """The variables in one camera's folder. Each is added when it first has a value."""

    def __init__(self, state: SharedState, server: Any, namespace: int, folder: Any) -> None:
        self._state = state
        self._server = server
        self._namespace = namespace
        self._folder = folder
        self._nodes: dict[str, dict[str, Any]] = defaultdict(dict)
        """By the name of the reading, and then by that of the variable."""

    async def update(self) -> None:
        self._state.clear_trouble(AgentPart.OPCUA)
        for name, reading in readings_of(self._state).items():
            await self._write_reading(name, reading)

    async def _write_reading(self, reading_name: str, reading: PublishedValue) -> None:
        nodes = self._nodes[reading_name]
        # A sieve that was there before and is not now must not keep its last good value.
        values: dict[str, float | str | None] = dict.fromkeys(nodes)
        values.update(reading.numbers)
        values[f"{reading_name}_quality"] = reading.quality.value
        for name, value in values.items():
            shown, status = _value_and_status(value, reading.quality)
            if name not in nodes:
                nodes[name] = await self._add_variable(name, shown)
            await self._write(nodes[name], shown, status, reading.captured_at)

    async def _add_variable(self, name: str, value: float | str) -> Any:
        from asyncua import ua

        node_id = ua.NodeId(f"{self._state.camera.label}.{name}", self._namespace)
        browse_name = ua.QualifiedName(name, self._namespace)
        node = await self._folder.add_variable(node_id, browse_name, value)
        self._server.set_attribute_value_setter(node_id, _store_nan_for_null)
        return node

    async def _write(self, node: Any, value: float | str, status: str, time: datetime) -> None:
        from asyncua import ua

        status_code = ua.StatusCode(getattr(ua.StatusCodes, status))
        data_value = ua.DataValue(
            ua.Variant(value), status_code, SourceTimestamp=time, ServerTimestamp=datetime.now(UTC)
        )
        await self._server.write_attribute_value(node.nodeid, data_value)


def _store_nan_for_null(node: Any, attribute: int, data_value: Any) -> None:
    """asyncua makes each value with a bad status Null, which many clients show as 0."""
    from asyncua import ua

    if data_value.Value.Value is None:
        # In place, since subscribers are sent this same object.
        data_value.Value = ua.Variant(math.nan)
    node.attributes[attribute].value = data_value


def _value_and_status(value: float | str | None, quality: SignalQuality) -> tuple[float | str, str]:
    if isinstance(value, str):
        return value, "Good"  # The quality in words can be read, whatever it says.
    if value is None:
        return math.nan, "BadNoData"
    return float(value), STATUS_CODES[quality]
