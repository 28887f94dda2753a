"""Telling the server how the agent is, and acting on its answer."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from beltlab.agent.file_names import as_valid_text
from beltlab.agent.link import ServerLink
from beltlab.agent.spool_rows import SpoolNote, SpoolState
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent_messages import MAX_TROUBLE_LENGTH, AgentReport, HeartbeatAnswer, WantedImage
from beltlab.agent_package.contents import agent_version
from estimators.imaging.camera import NEWEST_NETWORK

log = logging.getLogger(__name__)

CLOCK_TOLERANCE_S = 1.0
REPORT_DAMAGE_FOR_S = 3600


class HeartbeatSender:
    def __init__(self, state: SharedState, link: ServerLink, redact: Callable[[str], str]) -> None:
        self._state = state
        self._spool = state.spool
        self._link = link
        self._redact = redact
        self._missing_ids: list[int] = []

    def send(self) -> None:
        report = self._report()
        sent_at = time.monotonic()
        answer = self._link.heartbeat(report)
        self._correct_clock(answer.time, round_trip_s=time.monotonic() - sent_at)
        self._note_settings(answer)
        self._state.last_answer = answer
        self._state.heard_at = time.monotonic()
        self._queue_wanted_images(answer.wanted)

    def _report(self) -> AgentReport:
        spool = self._spool
        troubles = self._state.troubles.copy()  # Other threads change it.
        troubles.pop(AgentPart.LINK, None)  # If this report arrives, the link works.
        if spool.damage and time.monotonic() - spool.damage.found_at < REPORT_DAMAGE_FOR_S:
            troubles.setdefault(AgentPart.SPOOL, spool.damage.message)
        trouble = self._redact(" ".join(troubles.values()))
        return AgentReport(
            version=agent_version(),
            local=self._state.camera.local,
            network=NEWEST_NETWORK,
            trouble=as_valid_text(trouble)[:MAX_TROUBLE_LENGTH],
            waiting=spool.count(SpoolState.NEW, SpoolState.MEASURED),
            spool_pct=min(round(100 * spool.held_bytes / spool.limit_bytes), 100),
            rejected=spool.count(SpoolState.REJECTED) + spool.lost + self._state.unusable,
            clock_offset_s=self._state.clock_offset_s or 0,
            missing=self._missing_ids,
        )

    def _correct_clock(self, server_time: datetime, round_trip_s: float) -> None:
        """Note how far this machine's clock is off, if that has changed beyond doubt."""
        # The server told its time somewhere within the round trip.
        offset_s = (server_time - datetime.now(UTC)).total_seconds() + round_trip_s / 2
        doubt_s = CLOCK_TOLERANCE_S + round_trip_s / 2
        known_s = self._state.clock_offset_s
        if known_s is not None and abs(offset_s - known_s) <= doubt_s:
            return
        offset_s = round(offset_s, 3) if abs(offset_s) > doubt_s else 0
        self._spool.write_notes({SpoolNote.CLOCK_OFFSET_S: offset_s})
        if offset_s:
            log.warning("This machine's clock is off by %.1f s. Times are corrected.", -offset_s)

    def _note_settings(self, answer: HeartbeatAnswer) -> None:
        notes = {
            SpoolNote.TIME_ZONE: answer.time_zone,
            SpoolNote.MEASURING_KEY: answer.measuring_key,
        }
        # Each write waits for the disk, so it is made only for a change.
        if any(self._spool.note(key) != value for key, value in notes.items()):
            self._spool.write_notes(notes)

    def _queue_wanted_images(self, wanted: list[WantedImage]) -> None:
        """Have them sent. The next report names those that are gone."""
        self._missing_ids = []
        for image in wanted:
            frame = self._spool.find(image.captured_at, image.sha256)
            if frame is None:
                self._missing_ids.append(image.frame_id)
            elif frame.state == SpoolState.KEPT:
                self._spool.move([frame], SpoolState.WANTED)
                self._state.to_send.set()
