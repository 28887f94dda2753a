"""Emptying the spool, the newest frame first."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import NoReturn

import msgspec

from beltlab.agent.bundling import Bundling
from beltlab.agent.deleting import delete_sources
from beltlab.agent.frame_queue import FrameQueue
from beltlab.agent.link import (
    NotAllowed,
    OutgoingImage,
    RequestFailed,
    RequestRejected,
    ServerLink,
    Unreachable,
)
from beltlab.agent.spool import FrameLost
from beltlab.agent.spool_rows import UNSENT, SpooledFrame, SpoolNote, SpoolState
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent_messages import (
    FrameCapture,
    FrameReceipt,
    ImageReceipt,
    MeasuredFrame,
    PackedMeasurement,
)
from beltlab.frames.capture import is_possible

log = logging.getLogger(__name__)

FEATURES_AT_A_TIME = 100
REGULAR_SHARE = 0.005
"""Of the bytes that the camera makes, regular images take at most this.

A regular image is one that an agent with --local sends now and then without being asked.
"""


class FrameSender:
    def __init__(self, state: SharedState, link: ServerLink) -> None:
        self._state = state
        self._spool = state.spool
        self._link = link
        self._next_regular_image_at = time.monotonic()
        self._queue = FrameQueue(state.spool)
        self._bundling = Bundling()

    def step(self) -> bool:
        """Send what is most urgent. Say whether there was anything."""
        if self._state.heard_at is None:
            return False  # The clock must be known first.
        if not self._state.camera.local:
            return self._send_newest_images()
        measured = self._queue.next_frames(FEATURES_AT_A_TIME, SpoolState.MEASURED)
        try:
            if measured:
                self._send_features(measured)
        except RequestFailed:
            self._send_image_within_budget()  # The images of samples must not wait for these.
            raise
        has_sent_image = self._send_image_within_budget()
        return has_sent_image or bool(measured)

    def _send_newest_images(self) -> bool:
        answer = self._state.last_answer
        most_bundled = answer.most_bundled if answer else 1
        # Frames that are not new are left over from a run with --local.
        frames = self._bundling.first_that_fit(self._queue.next_frames(most_bundled, *UNSENT))
        if not frames:
            return False
        with self._bundling.timing(frames):
            if len(frames) == 1:
                self._send_image(frames[0])
            else:
                self._send_bundle(frames)
        return True

    def _send_bundle(self, frames: list[SpooledFrame]) -> None:
        outgoing = {}
        # The oldest first, since workers start with what the server has stored last.
        for frame in reversed(frames):
            with suppress(FrameLost):  # The spool has reported it.
                outgoing[frame] = self._as_outgoing(frame)
        if not outgoing:
            return
        try:
            receipts = self._link.send_bundle(list(outgoing.values()))
        except (RequestRejected, RequestFailed, NotAllowed) as error:
            # Then a bad frame fails alone, and a proxy that bars bundles holds up nothing.
            log.info("A bundle has failed, so frames go one at a time for a while. %s", error)
            self._bundling.pause()
        else:
            self._act_on_image_receipts(dict(zip(outgoing, receipts, strict=True)))

    def _act_on_image_receipts(self, receipts: dict[SpooledFrame, ImageReceipt]) -> None:
        stored = [frame for frame, receipt in receipts.items() if receipt.frame_id is not None]
        self._remove(stored)
        put_off = None
        for frame, receipt in receipts.items():
            if receipt.status == HTTPStatus.BAD_REQUEST:
                self._reject(frame, RequestRejected(receipt.detail))
            elif receipt.frame_id is None:
                put_off = receipt
        if put_off:
            message = f"The server answers {put_off.status}: {put_off.detail}"
            raise Unreachable(message, put_off.wait_s)

    def _send_image(self, frame: SpooledFrame) -> None:
        try:
            self._link.send_image(*self._as_outgoing(frame))
        except FrameLost:
            return  # The spool has reported it.
        except RequestFailed as error:
            self._postpone(frame, error)
        except RequestRejected as error:
            self._reject(frame, error)
        else:
            self._remove([frame])

    def _remove(self, stored: list[SpooledFrame]) -> None:
        self._spool.remove(*stored)
        self._delete_sources_if_asked(stored)

    def _delete_sources_if_asked(self, stored: list[SpooledFrame]) -> None:
        if self._state.camera.delete:
            delete_sources(self._state, self._spool.origins_of(stored))

    def _postpone(self, frame: SpooledFrame, error: RequestFailed) -> NoReturn:
        self._queue.postpone(frame)
        raise RequestFailed(f"{frame.name} waits. {error}") from None

    def _reject(self, frame: SpooledFrame, error: RequestRejected) -> None:
        log.error("The server rejects %s: %s", frame.name, error)
        self._state.rejected += 1
        self._spool.move([frame], SpoolState.REJECTED, remark=str(error))

    def _send_features(self, frames: list[SpooledFrame]) -> None:
        try:
            receipts = self._link.send_features([self._as_measured(frame) for frame in frames])
        except (RequestRejected, RequestFailed) as error:
            if len(frames) > 1:
                # One at a time, so that a bad frame fails alone.
                for frame in frames:
                    self._send_features([frame])
            elif isinstance(error, RequestRejected):
                self._reject(frames[0], error)
            else:
                self._postpone(frames[0], error)
        else:
            self._act_on_receipts(frames, receipts)

    def _act_on_receipts(self, frames: list[SpooledFrame], receipts: list[FrameReceipt]) -> None:
        answered = list(zip(frames, receipts, strict=True))
        stored = [frame for frame, receipt in answered if receipt.frame_id is not None]
        self._spool.move(stored, SpoolState.KEPT)
        self._delete_sources_if_asked(stored)
        credit_bytes = self._spool.note(SpoolNote.CREDIT_BYTES, 0)
        credit_bytes += REGULAR_SHARE * sum(frame.size_bytes for frame in stored)
        self._spool.write_notes({SpoolNote.CREDIT_BYTES: credit_bytes})
        for frame, receipt in answered:
            # The server names a key only for a frame that must be measured again.
            if receipt.measuring_key is not None:
                only_the_key = PackedMeasurement(measuring_key=receipt.measuring_key)
                self._spool.move([frame], SpoolState.NEW, only_the_key)
                self._state.to_measure.set()

    def _send_image_within_budget(self) -> bool:
        """Send an image that the server wants, such as a sample's, or else a regular one."""
        today = str(datetime.now(UTC).date())
        spent_bytes = 0
        if self._spool.note(SpoolNote.BUDGET_DAY) == today:
            spent_bytes = self._spool.note(SpoolNote.SPENT_BYTES, 0)
        credit_bytes = self._spool.note(SpoolNote.CREDIT_BYTES, 0)

        frame = self._queue.next_frame(SpoolState.WANTED)
        if frame and spent_bytes + frame.size_bytes > self._budget_bytes:
            message = "Images of samples wait for tomorrow's budget."
            self._state.report_trouble(AgentPart.BUDGET, message)
            return False
        self._state.clear_trouble(AgentPart.BUDGET)

        if frame is None:
            regular = self._regular_frame_due(spent_bytes, credit_bytes)
            if regular is None:
                return False
            self._next_regular_image_at = time.monotonic() + self._state.camera.image_every_s
            credit_bytes = 0
            # Mark the frame as wanted first, or the spool could drop its image to make room.
            self._spool.move([regular], SpoolState.WANTED)
            frame = self._spool.find(regular.time, regular.sha256)

        if frame:
            self._send_image(frame)
            self._spool.write_notes(
                {
                    SpoolNote.BUDGET_DAY: today,
                    SpoolNote.SPENT_BYTES: spent_bytes + frame.size_bytes,
                    SpoolNote.CREDIT_BYTES: credit_bytes,
                }
            )
        return True

    def _regular_frame_due(self, spent_bytes: int, credit_bytes: float) -> SpooledFrame | None:
        if time.monotonic() < self._next_regular_image_at:
            return None
        frame = self._spool.newest_frame(SpoolState.KEPT)
        if frame is None:
            return None
        # The other half of the day's budget is left for the images of samples.
        if spent_bytes + frame.size_bytes > self._budget_bytes / 2:
            return None
        if credit_bytes < frame.size_bytes and not self._server_needs_first_image():
            return None
        return frame

    def _server_needs_first_image(self) -> bool:
        """Say whether the server has none. A stream cannot be set up without one picture."""
        answer = self._state.last_answer
        if answer is None or self._state.once:
            return False
        return not answer.has_image

    @property
    def _budget_bytes(self) -> float:
        return self._state.camera.budget_mb * 1e6

    def _capture_of(self, frame: SpooledFrame) -> FrameCapture:
        return FrameCapture(
            captured_at=frame.time,
            clock_correction_s=_correction_s(frame, self._state.clock_offset_s or 0),
            time_source=frame.time_source,
            sample=frame.sample,
        )

    def _as_outgoing(self, frame: SpooledFrame) -> OutgoingImage:
        return OutgoingImage(self._capture_of(frame), frame.name, self._spool.image(frame))

    def _as_measured(self, frame: SpooledFrame) -> MeasuredFrame:
        measurement = frame.measurement
        assert measurement is not None
        return MeasuredFrame(
            sha256=frame.sha256,
            size_bytes=frame.size_bytes,
            name=frame.name,
            **msgspec.structs.asdict(self._capture_of(frame)),
            **msgspec.structs.asdict(measurement),
        )


def _correction_s(frame: SpooledFrame, clock_offset_s: float) -> float:
    """Choose what to add to a frame's time. `clock_offset_s` is this machine's of now.

    The offset that was known when the frame was read holds, unless it gives an impossible time.
    Then the clock had jumped since the last heartbeat, or another clock stamped the file.
    """
    when_read_s = clock_offset_s if frame.correction_s is None else frame.correction_s
    if frame.time_source == "exif":
        return when_read_s
    server_now = datetime.now(UTC) + timedelta(seconds=clock_offset_s)
    for correction_s in (when_read_s, clock_offset_s, 0):
        if is_possible(frame.time + timedelta(seconds=correction_s), server_now):
            return correction_s
    return when_read_s  # The server rejects it, and says why.
