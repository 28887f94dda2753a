"""The work of a camera's two further threads if its belt has signals: to record, and to send."""

import time
from pathlib import Path

from beltlab.agent.belt.recording import SHOW_PROBLEM_S, BeltRecorder
from beltlab.agent.belt.sending import send_oldest_readings
from beltlab.agent.belt.store import ReadingStore
from beltlab.agent.link import RequestRejected, ServerLink
from beltlab.agent.plc.polling import Listener
from beltlab.agent.state import AgentPart, SharedState

IDLE_WAIT_S = 0.5


class BeltTasks:
    def __init__(self, state: SharedState, link: ServerLink, store_path: Path) -> None:
        self.state = state
        self._link = link
        self.store = ReadingStore(store_path)
        self.recorder = BeltRecorder(state, self.store)
        self.listener = Listener(state.camera.signals, self.recorder.hear)
        self.has_sent_all = False
        """Whether the recorder has finished, and the server has its last readings."""
        self._quiet_from = 0.0

    def send_or_wait(self) -> bool:
        was_finished = self.recorder.finished.is_set()
        self.recorder.has_stored.clear()  # Before the work, so that nothing is missed.
        try:
            has_sent = send_oldest_readings(self.store, self._link)
        except RequestRejected as error:
            self.state.report_trouble(AgentPart.BELT_UPLOAD, str(error))
            self._quiet_from = time.monotonic() + SHOW_PROBLEM_S
            return True
        if time.monotonic() > self._quiet_from:
            self.state.clear_trouble(AgentPart.BELT_UPLOAD)
        if not has_sent:
            self.has_sent_all = was_finished
            self.recorder.has_stored.wait(IDLE_WAIT_S)
        return True
