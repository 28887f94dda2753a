"""The agent's threads: each part starts again by itself, so that none takes the others down."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from beltlab.agent import mqtt, opcua
from beltlab.agent.config import Camera, Config
from beltlab.agent.link import Link, NotAllowed, Rejected, Unreachable
from beltlab.agent.sending import HeartbeatSender, Sender
from beltlab.agent.spool import Spool
from beltlab.agent.state import State
from estimators.errors import BadInput

log = logging.getLogger(__name__)

BEAT_EVERY_S, BEAT_WHILE_PUBLISHING_S = 5.0, 1.0
LONGEST_PAUSE_S = 5.0
LAST_WORD_S = 3.0
"""With --once and --local, the server's time to say which images belong to samples."""


class Agent:
    def __init__(
        self, config: Config, token: str, once: bool, spool: Path, clean: Callable[[str], str]
    ) -> None:
        self.stop, self._config, self._once = threading.Event(), config, once
        self._failure: BadInput | None = None
        self._threads: list[threading.Thread] = []
        self._cameras: list[tuple[State, Link, HeartbeatSender]] = []
        for section, package in (("mqtt", "paho"), ("opcua", "asyncua")):
            if getattr(config, section) and not find_spec(package):
                raise BadInput(f"[{section}] needs the extra '{section}'. Install Beltlab with it.")
        server = hashlib.sha256(config.server.rstrip("/").encode()).hexdigest()[:12]
        for camera in config.camera:
            if once and camera.is_network:
                raise BadInput("A camera is never drained, so --once is for folders and videos.")
            link = Link(config.server, camera.stream, camera.token or token)
            own = Spool(
                spool / f"{server}-stream-{camera.stream}.sqlite3", round(camera.spool_gb * 1e9)
            )
            state = State(camera, own, once, self.stop)
            self._cameras.append((state, link, HeartbeatSender(state, link, clean)))

    def run(self) -> None:
        """Raises `BadInput` for what nobody but a person can mend."""
        states = [state for state, _, _ in self._cameras]
        for state, link, heart in self._cameras:
            self._start_camera(state, link, heart)
        if self._config.mqtt:
            self._start(
                states[0],
                "MQTT broker",
                partial(mqtt.publish, self._config.mqtt, states, self.stop),
            )
        if self._config.opcua:
            self._start(
                states[0],
                "OPC UA server",
                partial(opcua.publish, self._config.opcua, states, self.stop),
            )
        try:
            while not self.stop.wait(0.05) and not (self._once and self._is_finished()):
                pass
        finally:
            self.stop.set()
            deadline = time.monotonic() + 8
            for thread in self._threads:
                thread.join(max(deadline - time.monotonic(), 0))
        if not any(thread.is_alive() for thread in self._threads):
            for state, link, _ in self._cameras:
                state.spool.close()
                link.close()
        if self._failure:
            raise self._failure
        if self._once and (unusable := sum(s.unusable + s.rejected for s in states)):
            raise BadInput(f"{unusable} of the images could not be sent. The lines above say why.")

    def _start_camera(self, state: State, link: Link, heart: HeartbeatSender) -> None:
        every_s = (
            BEAT_WHILE_PUBLISHING_S if self._config.mqtt or self._config.opcua else BEAT_EVERY_S
        )

        def beat() -> bool:
            heart.beat()
            state.is_well("link")
            state.to_send.set()
            return not self.stop.wait(every_s)

        def read() -> None:
            _read(state.camera, state)
            state.drained.set()

        def working(step: Callable[[], bool], bell: threading.Event, part: str) -> bool:
            bell.clear()
            if step():
                state.is_well(part)
            else:
                bell.wait(0.5)
            return True

        self._start(state, "link", beat)
        self._start(state, "source", read)
        self._start(
            state,
            "upload",
            partial(working, Sender(state, link, heart).step, state.to_send, "upload"),
        )
        if state.camera.local:
            from beltlab.agent.local import Measurer

            self._start(
                state,
                "measuring",
                partial(working, Measurer(state, link).step, state.to_measure, "measuring"),
            )

    def _start(self, state: State, part: str, step: Callable[[], bool | None]) -> None:
        """`step` is called again for as long as it returns True or raises."""

        def loop() -> None:
            pause_s = 0.25
            while not self.stop.is_set():
                try:
                    if not step():
                        return
                    pause_s = 0.25
                except Exception as error:
                    hopeless = isinstance(error, NotAllowed) and (
                        self._once or state.heard_at is None
                    )
                    if hopeless or isinstance(error, BadInput):
                        self._fail(state, part, error)
                        return
                    known = isinstance(error, Unreachable | Rejected | OSError)
                    state.complain(part, str(error) if known else f"The {part} failed: {error!r}")
                    self.stop.wait(getattr(error, "wait_s", None) or pause_s)
                    pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

        self._threads.append(threading.Thread(target=loop, name=state.camera.label, daemon=True))
        self._threads[-1].start()

    def _fail(self, state: State, part: str, error: Exception) -> None:
        if len(self._cameras) > 1 and not self._once:
            state.complain(part, f"{error} The other cameras go on.")
            return
        self._failure = self._failure or BadInput(str(error))
        self.stop.set()

    def _is_finished(self) -> bool:
        if not all(
            state.drained.is_set() and state.heard_at and _is_empty(state)
            for state, _, _ in self._cameras
        ):
            return False
        if any(state.camera.local for state, _, _ in self._cameras):
            self.stop.wait(LAST_WORD_S)
        try:
            for _, _, heart in self._cameras:
                heart.beat()
        except Unreachable:
            return True
        return all(_is_empty(state) for state, _, _ in self._cameras)


def _is_empty(state: State) -> bool:
    return not state.spool.count(
        "new", "measured", *(() if "budget" in state.troubles else ("wanted",))
    )


def _read(camera: Camera, state: State) -> None:
    if not camera.is_network and not Path(camera.source).is_file():
        from beltlab.agent.folder import Folder

        return Folder(state).run()
    from beltlab.agent import video

    return video.read_camera(state) if camera.is_network else video.read_video(state)
