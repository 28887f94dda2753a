"""A video file, or an RTSP camera, at a set rate."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import cv2
from av.container import InputContainer

from beltlab.agent.spool import Shot
from beltlab.agent.state import State
from beltlab.frames.capture import in_utc
from estimators.errors import BadInput

JPEG_QUALITY = 95
CONNECT_S, STALLED_AFTER_S = 5.0, 5.0


def _jpeg(frame: av.VideoFrame) -> bytes:
    pixels = frame.to_ndarray(format="bgr24")
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def read_video(state: State) -> None:
    """After a crash it goes on behind the last frame that reached the spool."""
    camera, path = state.camera, Path(state.camera.source).resolve()
    identity = f"{path.stat().st_mtime_ns} {path.stat().st_size}"
    known, _, reached = state.spool.seen().get(bytes(path), "").rpartition(" ")
    done_s = float(reached) if known == identity else -math.inf
    try:
        with av.open(path) as container:
            if not container.streams.video:
                raise BadInput(f"{path} has no pictures.")
            if (start := _start(state, container, path)) is None:
                return
            first_s = None
            for number, frame in enumerate(container.decode(video=0)):
                at_s = (
                    number / float(container.streams.video[0].average_rate or 25)
                    if frame.time is None
                    else frame.time
                )
                at_s -= (first_s := at_s if first_s is None else first_s)
                if done_s >= 0 and _slot(at_s, camera.rate) <= _slot(done_s, camera.rate):
                    continue
                shot = Shot(
                    _jpeg(frame),
                    start + timedelta(seconds=at_s),
                    "sender",
                    f"{path.stem}-{at_s:.3f}.jpg",
                    "",
                    0,
                )
                if state.stop.is_set() or not state.take(shot, (bytes(path), f"{identity} {at_s}")):
                    return
                done_s = at_s
    except av.FFmpegError as error:
        raise BadInput(f"{path} is no readable video: {error.strerror}.") from None


def _slot(seconds: float, rate: float) -> int:
    return math.floor(seconds * rate + 1e-6)


def _start(state: State, container: InputContainer, path: Path) -> datetime | None:
    """As given, or as the file says, or else its length before it was last written."""
    if given := state.camera.start:
        zone = state.zone()
        return in_utc(given, zone) if zone else None
    with suppress(KeyError, ValueError):
        return in_utc(datetime.fromisoformat(container.metadata["creation_time"]), UTC)
    return datetime.fromtimestamp(
        path.stat().st_mtime - (container.duration or 0) / av.time_base, UTC
    )


def read_camera(state: State) -> None:
    """Until it stalls or hangs up, which both raise. The caller connects again."""
    camera, last_slot = state.camera, None
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}
    try:
        with av.open(
            camera.source, options=options, timeout=(CONNECT_S, STALLED_AFTER_S)
        ) as container:
            for frame in container.decode(video=0):
                if state.stop.is_set():
                    return
                state.is_well("source")
                if (
                    slot := _slot(time.monotonic(), camera.rate)
                ) != last_slot and not frame.is_corrupt:
                    now, last_slot = datetime.now(UTC), slot
                    name = f"{now:%Y%m%dT%H%M%S.%f}.jpg"
                    state.take(
                        Shot(_jpeg(frame), now, "sender", name, "", state.clock_offset_s),
                        patient=False,
                    )
    except av.FFmpegError as error:
        # Only its reason: the rest of the text is the address, with the password.
        reason = "it has stalled" if isinstance(error, av.ExitError) else error.strerror
        raise ConnectionError(f"The camera gives no picture: {reason}.") from None
    raise ConnectionError("The camera has hung up.")
