"""Reading signals by OPC UA. Once it has a session, it uses only the service Read."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from asyncua import Client, ua
from asyncua.crypto import security_policies

from beltlab.agent.plc.certificate import application_uri, create_if_missing
from beltlab.agent.plc.settings import PlcConfig, SignalConfig
from beltlab.agent.plc.values import PlcAnswer, PlcNumber, PlcUnreachable, Untrusted

DEFAULT_PORT = 4840
TIMEOUT_S = 4
SESSION_TIMEOUT_MS = 30_000
"""A PLC has few sessions, and keeps that of a killed agent for this long."""
POLICIES = (
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyBasic256Sha256,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
)
NUMBER_TYPES = {
    ua.VariantType.Boolean: "bool",
    ua.VariantType.SByte: "int8",
    ua.VariantType.Byte: "uint8",
    ua.VariantType.Int16: "int16",
    ua.VariantType.UInt16: "uint16",
    ua.VariantType.Int32: "int32",
    ua.VariantType.UInt32: "uint32",
    ua.VariantType.Int64: "int64",
    ua.VariantType.UInt64: "uint64",
    ua.VariantType.Float: "float32",
    ua.VariantType.Double: "float64",
}


@asynccontextmanager
async def connect(
    plc: PlcConfig, signals: list[SignalConfig]
) -> AsyncIterator[Callable[[], Awaitable[list[PlcAnswer]]]]:
    """Give a function that reads all the signals."""
    client = Client(_with_port(plc.address), timeout=TIMEOUT_S, watchdog_intervall=TIMEOUT_S)
    client.name = client.description = "Beltlab agent"
    client.session_timeout = SESSION_TIMEOUT_MS
    if plc.username:
        client.set_user(plc.username)
        client.set_password(plc.password)
    try:
        if plc.certificate:
            await _secure(client, plc)
        async with client:
            namespaces = await client.get_namespace_array()
            nodes = [client.get_node(_node_id(signal.node or "", namespaces)) for signal in signals]
            yield partial(_read_all, client, nodes)
    except TimeoutError:
        raise PlcUnreachable("it does not answer") from None
    except (ua.UaError, OSError, ValueError) as error:
        raise PlcUnreachable(str(error).rstrip(".") or type(error).__name__) from None


def _with_port(address: str) -> str:
    parts = urlsplit(address)
    if parts.port:
        return address
    return parts._replace(netloc=f"{parts.netloc}:{DEFAULT_PORT}").geturl()


async def _secure(client: Any, plc: PlcConfig) -> None:
    """Use the best that the PLC offers. It must prove that it owns `plc_certificate`."""
    create_if_missing(Path(plc.certificate), Path(plc.private_key))
    client.application_uri = application_uri(Path(plc.certificate))
    endpoints = await client.connect_and_get_server_endpoints()
    offered = {(endpoint.SecurityMode, endpoint.SecurityPolicyUri) for endpoint in endpoints}
    for mode in (ua.MessageSecurityMode.SignAndEncrypt, ua.MessageSecurityMode.Sign):
        for policy in POLICIES:
            if (mode, policy.URI) in offered:
                await client.set_security(
                    policy,
                    plc.certificate,
                    plc.private_key,
                    server_certificate=plc.plc_certificate,
                    mode=mode,
                )
                return
    raise PlcUnreachable("it offers no security policy with SHA-256")


def _node_id(text: str, namespaces: list[str]) -> Any:
    """Read a node's id. One that cannot be found is the null id, so that it fails alone."""
    by_uri = re.fullmatch(r"nsu=([^;]*);(.*)", text)
    try:
        if by_uri:
            text = f"ns={namespaces.index(by_uri[1])};{by_uri[2]}"
        return ua.NodeId.from_string(text)
    except (ua.UaError, ValueError):
        return ua.NodeId()


async def _read_all(client: Any, nodes: list[Any]) -> list[PlcAnswer]:
    return [_answer_of(data) for data in await client.read_attributes(nodes)]


def _answer_of(data: Any) -> PlcAnswer:
    # A server may leave the status out, which means Good.
    if data.StatusCode is not None and not data.StatusCode.is_good():
        return Untrusted(f"has the status {data.StatusCode.name}. Check its node and the sensor.")
    variant = data.Value
    if variant.VariantType not in NUMBER_TYPES or not isinstance(variant.Value, int | float):
        return Untrusted("is not a single number. Check its node.")
    return PlcNumber(variant.Value, NUMBER_TYPES[variant.VariantType])
