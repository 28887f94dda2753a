"""A video file, or an RTSP camera, at a set rate."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import cv2
from av.container import InputContainer

from beltlab.agent.spool_rows import CapturedImage, FileStamp, ImageOrigin
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent.video_pictures import Picture, length_s, whole_pictures
from beltlab.frames.capture import in_utc
from estimators.errors import BadInput

JPEG_QUALITY = 95
CONNECT_S = 5.0
STALLED_AFTER_S = 5.0
RTSP_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # Microseconds.
}


def read_video(state: SharedState) -> None:
    """Spool a video's frames. After a crash, go on behind the last one that reached the spool."""
    path = Path(state.camera.source).resolve()
    stamp = FileStamp.read(path)
    try:
        with av.open(path) as container:
            if not container.streams.video:
                raise BadInput(f"{path} has no pictures.")
            starts_at = _start_of_video(state, container, path)
            if starts_at:
                _spool_video(state, container, path, stamp, starts_at)
    except av.FFmpegError as error:
        raise BadInput(f"{path} is no readable video: {error.strerror}.") from None


def _spool_video(
    state: SharedState, container: InputContainer, path: Path, stamp: FileStamp, starts_at: datetime
) -> None:
    rate = state.camera.rate
    done_s = _seconds_read_before(state, path, stamp)
    for picture in whole_pictures(container):
        at_s = picture.at_s
        if done_s >= 0 and _slot(at_s, rate) <= _slot(done_s, rate):
            continue
        image = CapturedImage(
            data=_jpeg(picture),
            time=starts_at + timedelta(seconds=at_s),
            time_source="sender",
            name=f"{path.stem}-{at_s:.3f}.jpg",
            correction_s=0,
        )
        origin = ImageOrigin(bytes(path), f"{stamp} {at_s}")
        if state.stop.is_set() or not state.spool_image(image, origin):
            return
        done_s = at_s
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
    with av.open(path) as from_its_start:
        return datetime.fromtimestamp(path.stat().st_mtime - length_s(from_its_start), UTC)


def read_camera(state: SharedState) -> None:
    """Spool its frames until it stalls or hangs up. Both raise, and the caller connects again."""
    timeout = (CONNECT_S, STALLED_AFTER_S)
    last_slot = None
    try:
        with av.open(state.camera.source, options=dict(RTSP_OPTIONS), timeout=timeout) as container:
            for picture in whole_pictures(container):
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
