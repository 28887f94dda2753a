"""A Modbus TCP server whose registers can only be read. pymodbus is an extra."""

import asyncio
import threading

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from beltlab.agent.config import ModbusConfig
from beltlab.agent.modbus_map import REGISTERS_PER_CAMERA, registers_of
from beltlab.agent.state import AgentPart, SharedState

READ_REGISTERS = (3, 4)
"""The function codes for holding and input registers, which are the same here."""
ANY_DEVICE = 0
LONGEST_SILENCE_S = 300
"""A PLC that loses power leaves its connection open, and there is room for only a hundred."""
LOOK_FOR_STOP_EVERY_S = 0.5


def publish(config: ModbusConfig, states: list[SharedState], stop: threading.Event) -> None:
    """Serve each camera's readings until the agent stops."""
    asyncio.run(_serve(config, states, stop))


async def _serve(config: ModbusConfig, states: list[SharedState], stop: threading.Event) -> None:
    async def refresh(
        _code: int, _start: int, address: int, count: int, registers: list[int], _values: object
    ) -> None:
        """Fill the registers as they are asked for, so that they can never freeze."""
        for index, state in enumerate(states):
            first = index * REGISTERS_PER_CAMERA
            end = first + REGISTERS_PER_CAMERA
            if address < end and address + count > first:
                registers[first:end] = registers_of(state, config.sieves_mm)

    memory = SimData(0, count=len(states) * REGISTERS_PER_CAMERA, datatype=DataType.REGISTERS)
    server = ModbusTcpServer(
        SimDevice(ANY_DEVICE, [memory], action=refresh),
        address=(config.host, config.port),
        trace_pdu=_refuse_all_but_reads,
        max_silence=LONGEST_SILENCE_S,
    )
    if not await server.listen():
        raise OSError(f"Modbus cannot listen on {config.host}:{config.port}. Is the port free?")
    try:
        states[0].clear_trouble(AgentPart.MODBUS)
        while not stop.is_set():
            await asyncio.sleep(LOOK_FOR_STOP_EVERY_S)
    finally:
        await server.shutdown()


def _refuse_all_but_reads(is_answer: bool, pdu: ModbusPdu) -> ModbusPdu:
    """Put an exception in the place of any other request, before pymodbus acts on it."""
    if is_answer or pdu.function_code in READ_REGISTERS:
        return pdu
    return PDUexception(
        pdu.dev_id, pdu.function_code, ExcCodes.ILLEGAL_FUNCTION, transaction_id=pdu.transaction_id
    )
