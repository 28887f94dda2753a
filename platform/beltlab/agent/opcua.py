"""An OPC UA server whose variables can only be read."""

import asyncio
import math
import threading
from typing import Any

from beltlab.agent.config import OpcUa
from beltlab.agent.readings import PublishedValue, readings_of
from beltlab.agent.state import State

NAMESPACE = "urn:beltlab"
STATUS = {
    "good": "Good",
    "uncertain": "UncertainSensorNotAccurate",
    "bad": "BadSensorFailure",
    "stale": "BadNoCommunication",
}


def publish(config: OpcUa, states: list[State], stop: threading.Event) -> None:
    asyncio.run(_serve(config, states, stop))


async def _serve(config: OpcUa, states: list[State], stop: threading.Event) -> None:
    from asyncua import Server, ua

    server = Server()
    await server.init()
    server.set_endpoint(config.endpoint)
    server.set_server_name("Beltlab agent")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    # Without this, asyncua lets anyone who calls themselves admin write.
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.allow_remote_admin(False)
    space = await server.register_namespace(NAMESPACE)
    folders = {
        s.camera.label: await server.nodes.objects.add_object(
            ua.NodeId(s.camera.label, space), f"{space}:{s.camera.label}"
        )
        for s in states
    }
    variables: dict[tuple[str, str], dict[str, Any]] = {}

    async def show(camera: str, quantity: str, reading: PublishedValue) -> None:
        own = variables.setdefault((camera, quantity), {})
        # A sieve that was there before and is not now must not keep its last good value.
        values = dict.fromkeys(own) | reading.numbers | {f"{quantity}_quality": reading.quality}
        for name, value in values.items():
            shown = value if isinstance(value, str) else math.nan if value is None else float(value)
            if name not in own:
                own[name] = await folders[camera].add_variable(
                    ua.NodeId(f"{camera}.{name}", space), ua.QualifiedName(name, space), shown
                )
            status = (
                "Good"
                if isinstance(value, str)
                else "BadNoData"
                if value is None
                else STATUS[reading.quality]
            )
            code = ua.StatusCode(getattr(ua.StatusCodes, status))
            await server.write_attribute_value(
                own[name].nodeid, ua.DataValue(ua.Variant(shown), code, reading.captured_at)
            )

    async with server:
        while not stop.is_set():
            for state in states:
                state.is_well("OPC UA server")
                for quantity, reading in readings_of(state).items():
                    await show(state.camera.label, quantity, reading)
            await asyncio.sleep(0.5)
