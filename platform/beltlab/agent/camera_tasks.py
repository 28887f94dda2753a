"""The work of one camera's threads: to read, to measure, to send, and the heartbeat."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from beltlab.agent.heartbeat import HeartbeatSender
from beltlab.agent.link import ServerLink
from beltlab.agent.sending import FrameSender
from beltlab.agent.spool_rows import SpoolState
from beltlab.agent.state import AgentPart, SharedState
from estimators.errors import BadInput

log = logging.getLogger(__name__)

IDLE_WAIT_S = 0.5

ThreadStep = Callable[[], bool | None]
"""It is called again for as long as it returns True or raises."""


class CameraTasks:
    def __init__(self, state: SharedState, link: ServerLink, redact: Callable[[str], str]) -> None:
        self.state = state
        self.heartbeat = HeartbeatSender(state, link, redact)
        self._link = link

    def steps(self, heartbeat_every_s: float) -> dict[AgentPart, ThreadStep]:
        """Give the step of each thread that this camera needs."""
        state = self.state
        sender = FrameSender(state, self._link)
        steps: dict[AgentPart, ThreadStep] = {
            AgentPart.LINK: partial(self._send_heartbeat, heartbeat_every_s),
            AgentPart.SOURCE: self._drain_source,
            AgentPart.UPLOAD: partial(
                self._work_or_wait, AgentPart.UPLOAD, sender.step, state.to_send
            ),
        }
        if state.camera.local:
            from beltlab.agent.local import LocalMeasurer  # Slow to import.

            measurer = LocalMeasurer(state, self._link)
            steps[AgentPart.MEASURING] = partial(
                self._work_or_wait, AgentPart.MEASURING, measurer.step, state.to_measure
            )
        return steps

    def has_sent_all(self) -> bool:
        """Say whether the source is drained, and nothing is left that could be sent today."""
        state = self.state
        if not state.drained.is_set() or state.heard_at is None:
            return False
        unsent = [SpoolState.NEW, SpoolState.MEASURED]
        if AgentPart.BUDGET not in state.troubles:
            unsent.append(SpoolState.WANTED)
        return state.spool.count(*unsent) <= len(state.unmeasured)

    def close(self) -> None:
        self.state.spool.close()
        self._link.close()

    def _send_heartbeat(self, then_wait_s: float) -> bool:
        self.heartbeat.send()
        self.state.clear_trouble(AgentPart.LINK)
        self.state.to_send.set()
        return not self.state.stop.wait(then_wait_s)

    def _drain_source(self) -> None:
        try:
            self._read_source()
        except (OSError, sqlite3.Error, BadInput):
            raise
        except Exception as error:
            if not self.state.once:
                raise
            # It would fail in the same way for ever, and the run would never end.
            log.error("Reading %s failed: %r", self.state.camera.source, error)
            self.state.unusable += 1
        self.state.drained.set()

    def _read_source(self) -> None:
        camera = self.state.camera
        # Each is imported only if it is needed, since their libraries are slow to load.
        if camera.is_network:
            from beltlab.agent.video import read_camera

            read_camera(self.state)
        elif Path(camera.source).is_file():
            from beltlab.agent.video import read_video

            read_video(self.state)
        else:
            from beltlab.agent.folder import FolderWatcher

            FolderWatcher(self.state).run()

    def _work_or_wait(
        self, part: AgentPart, work: Callable[[], bool], has_work: threading.Event
    ) -> bool:
        has_work.clear()  # Before the work, so that what comes in meanwhile is not missed.
        if work():
            self.state.clear_trouble(part)
        else:
            has_work.wait(IDLE_WAIT_S)
        return True
