"""A video file, or an RTSP camera, at a set rate."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import av
import cv2
from av.container import InputContainer

from beltlab.agent.certificates import CONNECT_S
from beltlab.agent.file_names import as_valid_text
from beltlab.agent.rtsps import checked_address
from beltlab.agent.spool_rows import CapturedImage, FileStamp, ImageOrigin
from beltlab.agent.state import REMIND_EVERY_S, AgentPart, SharedState
from beltlab.agent.video_pictures import Picture, length_s, whole_pictures
from beltlab.frames.capture import in_utc
from estimators.errors import BadInput
from estimators.files.disk import when_unlocked

log = logging.getLogger(__name__)

JPEG_QUALITY = 95
STALLED_AFTER_S = 5.0
RTSP_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # Microseconds.
    "tls_verify": "1",  # For a camera that redirects to an rtsps:// address.
}


class _LossLog:
    """Says which stretches were damaged: the first at once, and then a count each minute."""

    def __init__(self) -> None:
        self._unsaid_at_s: list[float] = []
        self._said_at = -math.inf

    def note(self, at_s: float) -> None:
        self._unsaid_at_s.append(at_s)
        if time.monotonic() - self._said_at > REMIND_EVERY_S:
            self.say()

    def say(self) -> None:
        if self._unsaid_at_s:
            log.warning(
                "Damaged pictures are left out, up to the next keyframe: %d times from %.1f s on.",
                len(self._unsaid_at_s),
                self._unsaid_at_s[0],
            )
            self._unsaid_at_s.clear()
            self._said_at = time.monotonic()


def _open(
    source: str | Path,
    options: dict[str, str] | None = None,
    timeout: tuple[float, float] | None = None,
) -> InputContainer:
    # Cameras and AVI files write their titles in any encoding.
    return av.open(source, "r", options=options, timeout=timeout, metadata_errors="replace")


def _pictures(container: InputContainer) -> Iterator[Picture]:
    losses = _LossLog()
    try:
        yield from whole_pictures(container, losses.note)
    finally:
        losses.say()


def read_video(state: SharedState) -> None:
    """Spool a video's frames. After a crash, go on behind the last one that reached the spool."""
    path = Path(state.camera.source).resolve()
    stamp = FileStamp.read(path)
    try:
        with when_unlocked(partial(_open, path)) as container:
            if not container.streams.video:
                raise BadInput(f"{path} has no pictures.")
            if not _has_decoder(container):
                raise BadInput(f"{path} is no readable video: its codec is not supported.")
            starts_at = _start_of_video(state, container, path)
            if starts_at:
                _spool_video(state, container, path, stamp, starts_at)
        state.clear_trouble(AgentPart.SOURCE)
    except av.FFmpegError as error:
        if isinstance(error, PermissionError) and not state.once:
            raise  # A recorder may still hold it, so the caller tries again.
        raise BadInput(f"{path} is no readable video: {error.strerror}.") from None


def _has_decoder(container: InputContainer) -> bool:
    return container.streams.video[0].codec_context is not None


def _spool_video(
    state: SharedState, container: InputContainer, path: Path, stamp: FileStamp, starts_at: datetime
) -> None:
    rate = state.camera.rate
    done_s = _seconds_read_before(state, path, stamp)
    for picture in _pictures(container):
        at_s = picture.at_s
        if done_s >= 0 and _slot(at_s, rate) <= _slot(done_s, rate):
            continue
        image = CapturedImage(
            data=_jpeg(picture),
            time=starts_at + timedelta(seconds=at_s),
            time_source="sender",
            name=as_valid_text(f"{path.stem}-{at_s:.3f}.jpg"),
            correction_s=0,
        )
        origin = ImageOrigin(bytes(path), f"{stamp} {at_s}")
        if state.stop.is_set() or not state.spool_image(image, origin):
            return
        done_s = at_s
    state.spool.sync()
    if done_s == -math.inf:
        raise BadInput(f"{path} is no readable video: it has no whole picture.")


def _seconds_read_before(state: SharedState, path: Path, stamp: FileStamp) -> float:
    """Look up how far this very video has been read. Minus infinity is not at all."""
    noted = state.spool.seen().get(bytes(path), "")
    noted_stamp, _, reached_s = noted.rpartition(" ")
    if noted_stamp == str(stamp):
        return float(reached_s)
    return -math.inf


def _start_of_video(state: SharedState, container: InputContainer, path: Path) -> datetime | None:
    """Take the start as given, or as the file says, or else its length before it was written.

    Returns None if the agent stops meanwhile.
    """
    if state.camera.start:
        zone = state.wait_for_zone()
        return in_utc(state.camera.start, zone) if zone else None
    with suppress(KeyError, ValueError):
        return in_utc(datetime.fromisoformat(container.metadata["creation_time"]), UTC)
    with _open(path) as from_its_start:
        return datetime.fromtimestamp(path.stat().st_mtime - length_s(from_its_start), UTC)


def read_camera(state: SharedState) -> None:
    """Spool its frames until it stalls or hangs up. Both raise, and the caller connects again."""
    timeout = (CONNECT_S, STALLED_AFTER_S)
    last_slot = None
    try:
        with (
            checked_address(state.camera.source, state.camera.fingerprint) as address,
            _open(address, dict(RTSP_OPTIONS), timeout) as container,
        ):
            if not container.streams.video:
                raise ConnectionError("its address has no video")
            if not _has_decoder(container):
                raise ConnectionError("its codec is not supported")
            for picture in _pictures(container):
                if state.stop.is_set():
                    return
                state.clear_trouble(AgentPart.SOURCE)
                slot = _slot(time.monotonic(), state.camera.rate)
                if slot != last_slot:
                    last_slot = slot
                    _spool_live_frame(state, picture)
    except av.FFmpegError as error:
        # Only its reason: the rest of the text is the address, with the password.
        reason = "it has stalled" if isinstance(error, av.ExitError) else error.strerror
        raise ConnectionError(f"The camera gives no picture: {reason}.") from None
    except OSError as error:
        raise ConnectionError(f"The camera gives no picture: {error.strerror or error}.") from None
    raise ConnectionError("The camera has hung up.")


def _spool_live_frame(state: SharedState, picture: Picture) -> None:
    now = datetime.now(UTC)
    image = CapturedImage(
        data=_jpeg(picture),
        time=now,
        time_source="sender",
        name=f"{now:%Y%m%dT%H%M%S.%f}.jpg",
        correction_s=state.clock_offset_s,
    )
    state.spool_image(image, can_wait=False)


def _slot(seconds: float, frames_per_s: float) -> int:
    """Number the stretch of time that a moment is in. One frame is taken from each."""
    # The small addition keeps a frame that is exactly on a border from being rounded back.
    return math.floor(seconds * frames_per_s + 1e-6)


def _jpeg(picture: Picture) -> bytes:
    pixels = picture.as_bgr()
    _succeeded, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return encoded.tobytes()
