"""What the threads of one camera share."""

import logging
import threading
import time
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from beltlab.agent.config import Camera
from beltlab.agent.spool import Full, Shot, Spool

log = logging.getLogger(__name__)

REMIND_EVERY_S = 60
SPOOL_FULL = "The spool is full, so no frame is taken in. Restore the link, or give it more room."


@dataclass
class State:
    camera: Camera
    spool: Spool
    once: bool
    stop: threading.Event
    drained: threading.Event = field(default_factory=threading.Event)
    to_measure: threading.Event = field(default_factory=threading.Event)
    to_send: threading.Event = field(default_factory=threading.Event)
    troubles: dict[str, str] = field(default_factory=dict)
    """What is wrong now, by the part that it is wrong with."""
    unusable: int = 0
    """Files that were passed over since the start. They never reached the spool."""
    rejected: int = 0
    """Frames that the server turned down since the start. The spool still holds them."""
    values: dict[str, Any] = field(default_factory=dict)
    """The server's latest, for the control room."""
    heard_at: float | None = None
    """By the monotonic clock."""
    _said_at: dict[str, float] = field(default_factory=dict)

    @property
    def clock_offset_s(self) -> float | None:
        """What to add to this machine's clock. The last one known holds while the link is down."""
        offset: float | None = self.spool.note("clock_offset_s")
        return offset

    def zone(self) -> ZoneInfo | None:
        """The plant's. Waits until the server has said it once, or the agent is stopped."""
        while not (name := self.spool.note("time_zone")):
            if self.stop.wait(0.1):
                return None
        return ZoneInfo(name)

    def complain(self, part: str, message: str) -> None:
        """At once if it is new, and then once a minute."""
        now = time.monotonic()
        if part not in self.troubles or now - self._said_at[part] > REMIND_EVERY_S:
            log.error("%s", message)
            self._said_at[part] = now
        self.troubles[part] = message

    def is_well(self, part: str) -> None:
        if self.troubles.pop(part, None):
            log.info("The %s works again.", part)

    def take(
        self, shot: Shot, origin: tuple[bytes, str] | None = None, patient: bool = True
    ) -> bool:
        """False if the spool is full and the source cannot wait, or the agent is stopping."""
        while True:
            try:
                self.spool.add(shot, origin)
            except Full:
                self.complain("spool", SPOOL_FULL)
                if not patient or self.stop.wait(0.2):
                    return False
            else:
                if self.spool.held_bytes < 0.9 * self.spool.limit_bytes:
                    self.is_well("spool")
                (self.to_measure if self.camera.local else self.to_send).set()
                return True
