"""`beltlab agent --check`: the belt's signals as the agent reads them, for commissioning."""

import threading
import time
from collections.abc import Callable

from beltlab.agent.belt.summing import SILENT, BeltSummer, problems_in_words
from beltlab.agent.config import AgentConfig, CameraConfig
from beltlab.agent.plc.polling import Answers, Listener, PlcPoller
from beltlab.agent.plc.settings import RATE_UNITS_KG_S, Role, SignalConfig
from beltlab.agent.plc.values import PlcNumber, Untrusted, in_words, is_running
from beltlab.agent_messages import BeltReading
from estimators.errors import BadInput

CHECK_FOR_S = 10
WAIT_FOR_THREADS_S = 5.0


def check_signals(config: AgentConfig, show: Callable[[str], None]) -> None:
    """Show each camera's signals once a second, and then what they sum to.

    It needs no server and stores nothing. Raises `BadInput` if a signal could not be trusted.
    """
    checks = [_CameraCheck(camera) for camera in config.camera if camera.signals]
    if not checks:
        raise BadInput("No camera has `running`, `speed` or `scale`, so there is nothing to check.")
    stop = threading.Event()
    listeners = [check.listener for check in checks]
    pollers = [PlcPoller(plc, listeners, stop) for plc in config.plc]
    threads = [threading.Thread(target=poller.run, daemon=True) for poller in pollers]
    for thread in threads:
        thread.start()
    try:
        for _ in range(CHECK_FOR_S):
            time.sleep(1)
            for check in checks:
                show(check.live_line())
    finally:
        stop.set()
        for thread in threads:
            thread.join(WAIT_FOR_THREADS_S)  # So that the PLC has its connection back.
    problems = []
    for check in checks:
        show(check.summary_line())
        problems += check.problems()
    if problems:
        raise BadInput(" ".join(problems))


class _CameraCheck:
    def __init__(self, camera: CameraConfig) -> None:
        self.listener = Listener(camera.signals, self._hear)
        self._camera = camera
        self._lock = threading.Lock()
        self._summer = BeltSummer(camera.signals)
        self._latest: Answers = {}

    def live_line(self) -> str:
        parts = []
        for role, signal in self._camera.signals.items():
            answer = self._latest.get(role)
            shown = _shown(role, signal, answer) if isinstance(answer, PlcNumber) else "?"
            parts.append(f"{role} {shown}")
        return f"{self._camera.label}: {', '.join(parts)}"

    def summary_line(self) -> str:
        with self._lock:
            readings = self._summer.take_last_readings()
        return f"{self._camera.label}: {_mass_in_words(readings)}"

    def problems(self) -> list[str]:
        with self._lock:
            never_heard = dict.fromkeys(self._camera.signals.keys() - self._latest, SILENT)
            problems = never_heard | self._summer.take_problems()
        return [f"{self._camera.label}: {problems_in_words(problems)}"] if problems else []

    def _hear(self, polled_at: float, answers: Answers) -> None:
        with self._lock:
            self._summer.add(round(1000 * polled_at), answers)
            self._latest.update(answers)


def _shown(role: Role, signal: SignalConfig, number: PlcNumber) -> str:
    if role != Role.RUNNING:
        return in_words(signal, number)
    try:
        return "yes" if is_running(signal, number) else "no"
    except Untrusted:
        return f"{number.value:g}"


def _mass_in_words(readings: list[BeltReading]) -> str:
    mass_kg = 0.0
    seconds = 0.0
    for reading in readings:
        if reading.mass_kg is not None:
            mass_kg += reading.mass_kg
            seconds += (reading.ends_at - reading.starts_at).total_seconds()
    if not seconds:
        return "nothing was weighed."
    t_per_h = mass_kg / seconds / RATE_UNITS_KG_S["t/h"]
    return f"{mass_kg:.1f} kg in {seconds:.1f} s, which is {t_per_h:.1f} t/h."
