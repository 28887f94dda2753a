"""One connection to a PLC, over which the signals of all its cameras are read."""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from beltlab.agent.plc.settings import PlcConfig, Role, SignalConfig
from beltlab.agent.plc.values import PlcAnswer, PlcUnreachable, Untrusted

POLL_EVERY_S = 0.5
RECONNECT_AFTER_S = 3.0

Answers = dict[Role, PlcAnswer]


@dataclass(frozen=True)
class Listener:
    signals: dict[Role, SignalConfig]
    hear: Callable[[float, Answers], None]
    """It gets the time by the monotonic clock, and the answers of one PLC."""


class PlcPoller:
    def __init__(self, plc: PlcConfig, listeners: list[Listener], stop: threading.Event) -> None:
        self._plc = plc
        self._listeners = listeners
        self._stop = stop
        self._signals: list[SignalConfig] = []
        for listener in listeners:
            for signal in listener.signals.values():
                if signal.is_in(plc) and signal not in self._signals:
                    self._signals.append(signal)

    def run(self) -> None:
        """Read until the agent stops, and connect again whenever that fails."""
        while self._signals and not self._stop.is_set():
            try:
                asyncio.run(self._poll())
            except PlcUnreachable as error:
                lost = Untrusted(f"cannot be read from the PLC {self._plc.label}: {error}.")
                self._tell([lost] * len(self._signals))
                self._stop.wait(RECONNECT_AFTER_S)

    async def _poll(self) -> None:
        # Each library is an extra.
        if self._plc.is_modbus:
            from beltlab.agent.plc.modbus_client import connect
        else:
            from beltlab.agent.plc.opcua_client import connect

        async with connect(self._plc, self._signals) as read_all:
            while not self._stop.is_set():
                next_at = time.monotonic() + POLL_EVERY_S
                self._tell(await read_all())
                await asyncio.sleep(next_at - time.monotonic())

    def _tell(self, answers: list[PlcAnswer]) -> None:
        now = time.monotonic()
        by_signal = dict(zip(self._signals, answers, strict=True))
        for listener in self._listeners:
            its_answers: Answers = {}
            for role, signal in listener.signals.items():
                if signal in by_signal:
                    its_answers[role] = by_signal[signal]
            if its_answers:
                listener.hear(now, its_answers)
