"""A real Modbus PLC on loopback, which notes each request and each connection."""

import asyncio
import threading
import time

import numpy as np
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.receivers import free_port


def words_of(value, number_type):
    return np.array([value], np.dtype(number_type).newbyteorder(">")).view(">u2").tolist()


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class ModbusPlc:
    """It has 100 of each kind of register. Coil 3 and discrete input 5 are on."""

    def __init__(self):
        self.port = free_port()
        self.address = f"modbus://127.0.0.1:{self.port}"
        self.holding = {}
        self.input = {}
        """By address: the words from there on, or a function that gives them."""
        self.function_codes = []
        self.connections = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self.switch_on()
        return self

    def __exit__(self, *_):
        self.switch_off()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def switch_on(self):
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def switch_off(self):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()

    async def _listen(self):
        def bits(on):
            return [SimData(0, values=[bit == on for bit in range(16)], datatype=DataType.BITS)]

        def registers():
            return [SimData(0, count=100, datatype=DataType.REGISTERS)]

        device = SimDevice(1, (bits(3), bits(5), registers(), registers()), action=self._fill)
        self._server = ModbusTcpServer(
            device,
            address=("127.0.0.1", self.port),
            trace_pdu=self._note_request,
            trace_connect=self._note_connection,
        )
        assert await self._server.listen()

    async def _fill(self, function_code, _start, address, _count, registers, _values):
        words = {3: self.holding, 4: self.input}.get(function_code, {}).get(address, [])
        if callable(words):
            words = words()
        registers[address : address + len(words)] = words

    def _note_request(self, is_answer, pdu):
        if not is_answer:
            self.function_codes.append(pdu.function_code)
        return pdu

    def _note_connection(self, is_connected):
        self.connections += is_connected
