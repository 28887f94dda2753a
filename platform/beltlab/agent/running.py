"""The agent's threads: each part starts again by itself, so that none takes the others down."""

import hashlib
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from beltlab.agent import mqtt, opcua
from beltlab.agent.belt.tasks import BeltTasks
from beltlab.agent.camera_tasks import CameraTasks, ThreadStep
from beltlab.agent.config import AgentConfig, check_source_exists
from beltlab.agent.frame_queue import MeasuringFailed
from beltlab.agent.link import NotAllowed, RequestRejected, ServerLink, Unreachable
from beltlab.agent.plc.polling import PlcPoller
from beltlab.agent.spool import Spool
from beltlab.agent.state import AgentPart, SharedState
from estimators.errors import BadInput

HEARTBEAT_EVERY_S = 5.0
HEARTBEAT_WHILE_PUBLISHING_S = 1.0
"""The answers bring the values that the control room is shown."""
FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 5.0
"""After a failure. The pause doubles with each one in a row."""
ASK_AGAIN_AFTER_S = 60.0
"""For one of several cameras that the server has not let in."""
WAIT_FOR_WANTED_IMAGES_S = 3.0
"""With --once and --local, the server's time to say which images belong to samples."""
WAIT_FOR_THREADS_S = 8.0
TICK_S = 0.05


class Agent:
    def __init__(
        self,
        config: AgentConfig,
        token: str,
        once: bool,
        spool_folder: Path,
        redact: Callable[[str], str],
    ) -> None:
        self.stop = threading.Event()
        self._config = config
        self._once = once
        self._failure: BadInput | None = None
        self._threads: list[threading.Thread] = []
        self._cameras: list[CameraTasks] = []
        self._belts: list[BeltTasks] = []
        for camera in config.camera:
            if once and camera.is_network:
                raise BadInput("A camera is never drained, so --once is for folders and videos.")
            if once:
                check_source_exists(camera)
            link = ServerLink(config.server, camera.stream, camera.token or token)
            path = spool_folder / _spool_name(config.server, camera.stream)
            spool = Spool(path, limit_bytes=round(camera.spool_gb * 1e9))
            state = SharedState(camera, spool, once, self.stop)
            self._cameras.append(CameraTasks(state, link, redact))
            if camera.signals:
                self._belts.append(BeltTasks(state, link, path.with_suffix(".belt")))
        self._states = [camera.state for camera in self._cameras]

    def run(self) -> None:
        """Work until stopped or finished. Raise `BadInput` for what only a person can mend."""
        self._start_threads()
        try:
            while not self._is_stopped_after(TICK_S):
                if self._once and self._is_finished():
                    self._send_last_belt_readings()
                    break
        finally:
            self._stop_threads()
        # A thread that hangs may still be using its spool.
        if not any(thread.is_alive() for thread in self._threads):
            for camera in self._cameras:
                camera.close()
            for belt in self._belts:
                belt.store.close()
        if self._failure:
            raise self._failure
        unsent = sum(state.unsent for state in self._states)
        if self._once and unsent:
            raise BadInput(f"{unsent} of the images could not be sent. The lines above say why.")

    def _is_stopped_after(self, pause_s: float) -> bool:
        """Pause the main thread. In `stop.wait`, it could hold the lock that a signal needs."""
        time.sleep(pause_s)
        return self.stop.is_set()

    def _start_threads(self) -> None:
        config = self._config
        heartbeat_every_s = HEARTBEAT_EVERY_S
        if config.mqtt or config.opcua or config.modbus:
            heartbeat_every_s = HEARTBEAT_WHILE_PUBLISHING_S
        for camera in self._cameras:
            for part, step in camera.steps(heartbeat_every_s).items():
                self._start_thread(camera.state, part, step)
        for belt in self._belts:
            self._start_thread(belt.state, AgentPart.BELT, belt.recorder.run)
            self._start_thread(belt.state, AgentPart.BELT_UPLOAD, belt.send_or_wait)
        # These serve all cameras. If one fails, the first camera reports it.
        if config.mqtt:
            publish = partial(mqtt.publish, config.mqtt, self._states, self.stop)
            self._start_thread(self._states[0], AgentPart.MQTT, publish)
        if config.opcua:
            publish = partial(opcua.publish, config.opcua, self._states, self.stop)
            self._start_thread(self._states[0], AgentPart.OPCUA, publish)
        if config.modbus:
            from beltlab.agent import modbus  # It needs its extra.

            publish = partial(modbus.publish, config.modbus, self._states, self.stop)
            self._start_thread(self._states[0], AgentPart.MODBUS, publish)
        if self._belts:
            listeners = [belt.listener for belt in self._belts]
            for plc in config.plc:
                poller = PlcPoller(plc, listeners, self.stop)
                self._start_thread(self._belts[0].state, AgentPart.BELT, poller.run)

    def _start_thread(self, state: SharedState, part: AgentPart, step: ThreadStep) -> None:
        thread = threading.Thread(
            target=self._repeat, args=(state, part, step), name=state.camera.label, daemon=True
        )
        self._threads.append(thread)
        thread.start()

    def _stop_threads(self) -> None:
        self._finish_recording()
        self.stop.set()
        deadline = time.monotonic() + WAIT_FOR_THREADS_S
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _finish_recording(self) -> None:
        for belt in self._belts:
            belt.recorder.finish.set()

    def _send_last_belt_readings(self) -> None:
        self._finish_recording()
        while not all(belt.has_sent_all for belt in self._belts):
            if self._is_stopped_after(TICK_S):
                return

    def _repeat(self, state: SharedState, part: AgentPart, step: ThreadStep) -> None:
        """Call a step until it is done. After a failure that may pass, pause and go on."""
        pause_s = FIRST_PAUSE_S
        while not self.stop.is_set():
            try:
                if not step():
                    return
                pause_s = FIRST_PAUSE_S
            except Exception as error:
                if self._needs_a_person(state, error):
                    self._give_up(state, part, error)
                    # A proxy can answer 404 while the server starts, as after a power cut.
                    if isinstance(error, NotAllowed) and not self.stop.wait(ASK_AGAIN_AFTER_S):
                        continue
                    return
                state.report_trouble(part, _in_words(error, part))
                asked_s = error.wait_s if isinstance(error, Unreachable) else None
                self.stop.wait(asked_s or pause_s)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _needs_a_person(self, state: SharedState, error: Exception) -> bool:
        if isinstance(error, NotAllowed):
            # An agent that was let in before goes on spooling, until it is let in again.
            return self._once or state.heard_at is None
        return isinstance(error, BadInput)

    def _give_up(self, state: SharedState, part: AgentPart, error: Exception) -> None:
        if len(self._cameras) > 1 and not self._once:
            state.report_trouble(part, f"{error} The other cameras go on.")
            return
        if self._failure is None:
            self._failure = BadInput(str(error))
        self.stop.set()

    def _is_finished(self) -> bool:
        """Say whether all is sent, also after asking the server once more what it wants."""
        if not self._has_sent_all():
            return False
        if any(camera.local for camera in self._config.camera):
            time.sleep(WAIT_FOR_WANTED_IMAGES_S)
        try:
            for camera in self._cameras:
                camera.heartbeat.send()
        except Unreachable:
            return True
        return self._has_sent_all()

    def _has_sent_all(self) -> bool:
        return all(camera.has_sent_all() for camera in self._cameras)


def _spool_name(server: str, stream: int) -> str:
    """Name the file after the server too, so that its frames never go to another."""
    server_hash = hashlib.sha256(server.rstrip("/").encode()).hexdigest()[:12]
    return f"{server_hash}-stream-{stream}.sqlite3"


def _in_words(error: Exception, part: AgentPart) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    if isinstance(error, Unreachable | RequestRejected | MeasuringFailed | OSError):
        return str(error)
    return f"The {part} failed: {error!r}"
