"""Emptying the spool, the newest frame first, and telling the server how the agent is."""

import json
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version

from beltlab.agent.link import Link, Rejected, described
from beltlab.agent.spool import Spooled
from beltlab.agent.state import State
from estimators.imaging.camera import NEWEST_NETWORK

log = logging.getLogger(__name__)

CLOCK_TOLERANCE_S = 1.0
FEATURES_AT_A_TIME = 100
REGULAR_SHARE = 0.005
"""Of the bytes that the camera makes, regular images take at most this."""


class HeartbeatSender:
    def __init__(self, state: State, link: Link, clean: Callable[[str], str]) -> None:
        self._state, self._link, self._clean = state, link, clean
        self._missing: list[int] = []
        self.server_has_image = True

    def beat(self) -> None:
        state, spool = self._state, self._state.spool
        report = {
            "version": version("beltlab"),
            "local": state.camera.local,
            "network": NEWEST_NETWORK,
            "trouble": self._clean(
                " ".join(t for part, t in state.troubles.copy().items() if part != "link")
            )[:500],
            "waiting": spool.count("new", "measured"),
            "spool_pct": min(round(100 * spool.held_bytes / spool.limit_bytes), 100),
            "rejected": spool.count("rejected") + state.unusable,
            "clock_offset_s": state.clock_offset_s or 0,
            "missing": self._missing,
        }
        sent_at = time.monotonic()
        answer = self._link.heartbeat(report)
        self._set_clock(datetime.fromisoformat(answer["time"]), time.monotonic() - sent_at)
        told = {key: answer[key] for key in ("time_zone", "recipe")}
        if any(spool.note(key) != value for key, value in told.items()):
            spool.write_notes(**told)
        state.values, state.heard_at, self.server_has_image = (
            answer["values"],
            time.monotonic(),
            answer["has_image"],
        )
        self._missing = []
        for wanted in answer["wanted"]:
            frame = spool.find(datetime.fromisoformat(wanted["captured_at"]), wanted["sha256"])
            if frame is None:
                self._missing.append(wanted["id"])
            elif frame.state == "kept":
                spool.move([frame], "wanted")
                state.to_send.set()

    def _set_clock(self, server_time: datetime, round_trip_s: float) -> None:
        """The server told its time somewhere within the round trip."""
        offset_s = (server_time - datetime.now(UTC)).total_seconds() + round_trip_s / 2
        known, doubt_s = self._state.clock_offset_s, CLOCK_TOLERANCE_S + round_trip_s / 2
        if known is None or abs(offset_s - known) > doubt_s:
            offset_s = round(offset_s, 3) if abs(offset_s) > doubt_s else 0
            self._state.spool.write_notes(clock_offset_s=offset_s)
            if offset_s:
                log.warning(
                    "This machine's clock is off by %.1f s. Times are corrected.", -offset_s
                )


class Sender:
    def __init__(self, state: State, link: Link, heart: HeartbeatSender) -> None:
        self._state, self._spool, self._link, self._heart = state, state.spool, link, heart
        self._regular_at = -state.camera.image_every_s + time.monotonic()

    def step(self) -> bool:
        """Whether there was anything to send."""
        if self._state.heard_at is None:
            return False  # The clock must be known first.
        if not self._state.camera.local:
            left_over = ("new", "measured", "wanted")
            frames = next(filter(None, (self._spool.newest(state, 1) for state in left_over)), [])
            return any(self._send_image(frame) for frame in frames)
        if frames := self._spool.newest("measured", FEATURES_AT_A_TIME):
            self._send_features(frames)
        return self._send_an_image() or bool(frames)

    def _send_image(self, frame: Spooled) -> bool:
        try:
            self._link.send_image(frame, self._spool.image(frame), self._state.clock_offset_s or 0)
            self._spool.remove(frame)
        except Rejected as error:
            self._reject(frame, error)
        return True

    def _reject(self, frame: Spooled, error: Rejected) -> None:
        log.error("The server rejects %s: %s", frame.name, error)
        self._state.rejected += 1
        self._spool.move([frame], "rejected", remark=str(error))

    def _send_features(self, frames: list[Spooled]) -> None:
        items = [
            described(frame, self._state.clock_offset_s or 0)
            | {"sha256": frame.sha256, "size_bytes": frame.size, "name": frame.name}
            | json.loads(frame.measured or "")
            for frame in frames
        ]
        try:
            answers = self._link.send_features(items)
        except Rejected as error:
            # One at a time, so that a bad frame fails alone.
            for frame in frames:
                self._reject(frame, error) if len(frames) == 1 else self._send_features([frame])
            return
        taken = [frame for frame, answer in zip(frames, answers, strict=True) if "id" in answer]
        self._spool.move(taken, "kept")
        self._spool.write_notes(
            credit=self._spool.note("credit", 0) + REGULAR_SHARE * sum(f.size for f in taken)
        )
        for frame, answer in zip(frames, answers, strict=True):
            if "recipe" in answer:
                self._spool.move([frame], "new", measured=json.dumps(answer))
                self._state.to_measure.set()

    def _send_an_image(self) -> bool:
        """A sample's images come first. Regular ones may take half of the day's budget."""
        spool, camera, today = self._spool, self._state.camera, str(datetime.now(UTC).date())
        spent = spool.note("spent", 0) if spool.note("day") == today else 0
        budget, credit = camera.budget_mb * 1e6, spool.note("credit", 0)
        frame = next(iter(spool.newest("wanted", 1)), None)
        if frame and spent + frame.size > budget:
            self._state.complain("budget", "Images of samples wait for tomorrow's budget.")
            return False
        self._state.is_well("budget")
        if frame is None:
            if time.monotonic() - self._regular_at < camera.image_every_s:
                return False
            frame = next(iter(spool.newest("kept", 1)), None)
            # A stream cannot be set up without one picture.
            first = not (self._heart.server_has_image or self._state.once)
            if (
                frame is None
                or spent + frame.size > budget / 2
                or (credit < frame.size and not first)
            ):
                return False
            self._regular_at, credit = time.monotonic(), 0
            spool.move([frame], "wanted")
            frame = spool.find(frame.time, frame.sha256)
        if frame:
            self._send_image(frame)
            spool.write_notes(day=today, spent=spent + frame.size, credit=credit)
        return True
