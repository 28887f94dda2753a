"""Reading signals by Modbus TCP, with the function codes 1 to 4 alone."""

import struct
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

import numpy as np
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu, PDUexception

from beltlab.agent.plc.settings import PlcConfig, SignalConfig
from beltlab.agent.plc.values import (
    CHECK_THE_FORMAT,
    PlcAnswer,
    PlcNumber,
    PlcUnreachable,
    Untrusted,
)

DEFAULT_PORT = 502
TIMEOUT_S = 3
MISREAD_FLOATS = (1e-42, 1e-6)
"""Swapped words, or an integer read as a float, often give one between these. It would pass for
zero. Below them lies only the remainder at which a PLC's filter comes to rest."""


@asynccontextmanager
async def connect(
    plc: PlcConfig, signals: list[SignalConfig]
) -> AsyncIterator[Callable[[], Awaitable[list[PlcAnswer]]]]:
    """Give a function that reads all the signals."""
    address = urlsplit(plc.address)
    client = AsyncModbusTcpClient(
        address.hostname or "",
        port=address.port or DEFAULT_PORT,
        timeout=TIMEOUT_S,
        retries=0,
        reconnect_delay=0,
    )
    try:
        if not await client.connect():
            raise PlcUnreachable("it takes no connection")
        yield partial(_read_all, client, plc.device, signals)
    except ModbusException:
        raise PlcUnreachable(f"device {plc.device} does not answer") from None
    finally:
        client.close()


async def _read_all(
    client: AsyncModbusTcpClient, device: int, signals: list[SignalConfig]
) -> list[PlcAnswer]:
    answers: list[PlcAnswer] = []
    for signal in signals:
        response = await _request(client, device, signal)
        answers.append(_answer_of(signal, response))
    return answers


async def _request(client: AsyncModbusTcpClient, device: int, signal: SignalConfig) -> ModbusPdu:
    if signal.coil is not None:
        return await client.read_coils(signal.coil, device_id=device)
    if signal.discrete is not None:
        return await client.read_discrete_inputs(signal.discrete, device_id=device)
    # All words of a number in one request, or it could change between them.
    count = _type_of(signal).itemsize // 2
    if signal.holding is not None:
        return await client.read_holding_registers(signal.holding, count=count, device_id=device)
    assert signal.input is not None
    return await client.read_input_registers(signal.input, count=count, device_id=device)


def _answer_of(signal: SignalConfig, response: ModbusPdu) -> PlcAnswer:
    if isinstance(response, PDUexception):
        return Untrusted(f"gets Modbus exception {response.exception_code}. Check its address.")
    is_bit = signal.coil is not None or signal.discrete is not None
    if is_bit and response.bits:
        return PlcNumber(response.bits[0], "bool")
    number_type = _type_of(signal)
    words = response.registers
    if 2 * len(words) != number_type.itemsize:
        return Untrusted("gets an answer of the wrong length. Check its address.")
    if signal.word_order == "low_first":
        words = words[::-1]
    data = struct.pack(f">{len(words)}H", *words)
    value = np.frombuffer(data, number_type.newbyteorder(">")).item()
    if MISREAD_FLOATS[0] < abs(value) < MISREAD_FLOATS[1]:
        return Untrusted(f"is {value:.3g}, which no sensor gives. {CHECK_THE_FORMAT}")
    return PlcNumber(value, number_type.name)


def _type_of(signal: SignalConfig) -> np.dtype[np.generic]:
    return np.dtype(signal.type or "uint16")
