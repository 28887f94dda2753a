"""What the threads of one camera share."""

import logging
import threading
import time
from dataclasses import dataclass, field
from enum import StrEnum
from zoneinfo import ZoneInfo

from beltlab.agent.config import CameraConfig
from beltlab.agent.spool import Spool, SpoolFull
from beltlab.agent.spool_rows import CapturedImage, ImageOrigin, SpoolNote
from beltlab.agent_messages import HeartbeatAnswer

log = logging.getLogger(__name__)

REMIND_EVERY_S = 60
SPOOL_FULL = "The spool is full, so no frame is taken in. Restore the link, or give it more room."
SPOOL_RECOVERED_BELOW = 0.9
"""Of its limit. A spool that has room for just one more frame is not well yet."""


class AgentPart(StrEnum):
    """Something that can be in trouble. The value is its name in the log."""

    LINK = "link"
    SOURCE = "source"
    SPOOL = "spool"
    DELETING = "deleting"
    MEASURING = "measuring"
    UPLOAD = "upload"
    BUDGET = "budget"
    MQTT = "MQTT broker"
    OPCUA = "OPC UA server"
    MODBUS = "Modbus server"
    BELT = "recording of the belt's signals"
    BELT_UPLOAD = "upload of belt readings"


@dataclass
class SharedState:
    camera: CameraConfig
    spool: Spool
    once: bool
    """Whether the agent ends when the source is drained and all is sent."""
    stop: threading.Event
    drained: threading.Event = field(default_factory=threading.Event)
    to_measure: threading.Event = field(default_factory=threading.Event)
    to_send: threading.Event = field(default_factory=threading.Event)
    """These two wake the thread that has work now."""
    troubles: dict[AgentPart, str] = field(default_factory=dict)
    """What is wrong now."""
    unusable: int = 0
    """Files that were passed over since the start. They never reached the spool."""
    rejected: int = 0
    """Frames that the server turned down since the start. The spool still holds them."""
    unmeasured: set[int] = field(default_factory=set)
    """The `time_us` of frames whose measuring has failed. They wait in the spool."""
    last_answer: HeartbeatAnswer | None = None
    heard_at: float | None = None
    """When that answer came, by the monotonic clock."""
    _logged_at: dict[AgentPart, float] = field(default_factory=dict)

    @property
    def clock_offset_s(self) -> float | None:
        """What to add to this machine's clock. The last one known holds while the link is down."""
        return self.spool.note(SpoolNote.CLOCK_OFFSET_S)

    @property
    def unsent(self) -> int:
        """Count the images that this run has failed on."""
        return self.unusable + self.rejected + self.spool.lost + len(self.unmeasured)

    def wait_for_zone(self) -> ZoneInfo | None:
        """Give the plant's time zone, once the server has said it. None if the agent stops."""
        while not (name := self.spool.note(SpoolNote.TIME_ZONE)):
            if self.stop.wait(0.1):
                return None
        return ZoneInfo(name)

    def report_trouble(self, part: AgentPart, message: str) -> None:
        """Note it for the heartbeat. Log it at once if it is new, and then once a minute."""
        now = time.monotonic()
        if part not in self.troubles or now - self._logged_at[part] > REMIND_EVERY_S:
            log.error("%s", message)
            self._logged_at[part] = now
        self.troubles[part] = message

    def clear_trouble(self, part: AgentPart) -> None:
        if self.troubles.pop(part, None):
            log.info("The %s works again.", part)

    def spool_image(
        self, image: CapturedImage, origin: ImageOrigin | None = None, can_wait: bool = True
    ) -> bool:
        """Add an image to the spool, and wake the thread that takes it from there.

        Returns False if the spool is full, and the source cannot wait or the agent is stopping.
        """
        while True:
            try:
                self.spool.add(image, origin)
                break
            except SpoolFull:
                self.report_trouble(AgentPart.SPOOL, SPOOL_FULL)
                if not can_wait or self.stop.wait(0.2):
                    return False
        if self.spool.held_bytes < SPOOL_RECOVERED_BELOW * self.spool.limit_bytes:
            self.clear_trouble(AgentPart.SPOOL)
        if self.camera.local:
            self.to_measure.set()
        else:
            self.to_send.set()
        return True
