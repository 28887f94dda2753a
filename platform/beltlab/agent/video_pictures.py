"""The whole pictures of a video, at their true times, upright and with square pixels."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from estimators.files.geometry import with_square_pixels
from estimators.files.jpeg import FILLER
from estimators.values.arrays import Image

ASSUMED_FRAMES_PER_S = 25
"""For a video that states neither its frames' times nor its rate."""
MOST_UNREADABLE_IN_A_ROW = 1000
"""Packets. After so many, the rest of the video is taken to be unreadable."""


@dataclass
class _Group:
    """A keyframe, and the frames up to the next one. Each is drawn from those before it."""

    on_loss: Callable[[float], None]
    damaged_from: float = math.inf
    """The number of its first damaged packet."""


class _Place(NamedTuple):
    """Where a packet stands in its video. Times are in seconds since its start."""

    group: _Group
    number: int
    decoded_s: float
    shown_s: float | None
    """A raw stream does not say."""
    lasts_s: float

    def note_damage(self) -> None:
        if self.group.damaged_from == math.inf:
            self.group.on_loss(max(self.decoded_s, 0))
        self.group.damaged_from = min(self.group.damaged_from, self.number)

    @property
    def is_whole(self) -> bool:
        return self.number < self.group.damaged_from


class Picture(NamedTuple):
    at_s: float
    """Since the start of the video."""
    frame: av.VideoFrame
    pixel_aspect: float

    def as_bgr(self) -> Image:
        stored = np.asarray(self.frame.to_ndarray(format="bgr24"), np.uint8)
        pixels = with_square_pixels(stored, self.pixel_aspect)
        return np.ascontiguousarray(np.rot90(pixels, round(self.frame.rotation / 90)))


def whole_pictures(
    container: InputContainer, on_loss: Callable[[float], None] = lambda at_s: None
) -> Iterator[Picture]:
    """Decode a video, and leave out each damaged picture with those that are drawn from it.

    `on_loss` is told the time of each stretch that is left out.
    """
    stream = container.streams.video[0]
    at_s = 0.0
    held: list[Picture] = []
    for frame in _frames(container, stream, on_loss):
        place = _place_of(frame)
        if frame.is_corrupt:
            place.note_damage()
        if place.shown_s is not None:
            at_s = place.shown_s
        elif frame.key_frame:
            at_s = place.decoded_s
        else:
            at_s += place.lasts_s
        pixel_aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
        held.append(Picture(at_s, frame, float(pixel_aspect or 1)))
        # A B-frame is also drawn from a picture that is shown after it, and may prove damaged.
        if frame.pict_type != PictureType.B:
            yield from [picture for picture in held if _place_of(picture.frame).is_whole]
            held.clear()
    yield from [picture for picture in held if _place_of(picture.frame).is_whole]


def length_s(container: InputContainer) -> float:
    """Measure a video by reading its packets. Raw and joined files misstate their length."""
    ends_s = 0.0
    for _packet, place in _placed_packets(container, container.streams.video[0], lambda at_s: None):
        starts_s = place.decoded_s if place.shown_s is None else place.shown_s
        ends_s = max(ends_s, starts_s + place.lasts_s)
    return ends_s


def _frames(
    container: InputContainer, stream: VideoStream, on_loss: Callable[[float], None]
) -> Iterator[av.VideoFrame]:
    """Decode every packet that can be. Each frame carries its packet's place."""
    decoder = stream.codec_context
    decoder.copy_opaque = True
    # With several threads, a decoder does not notice that part of a picture is missing.
    decoder.thread_count = 1
    # The H.264 decoder marks a damaged picture. This would also stop it at cameras' odd notes.
    if decoder.name != "h264":
        decoder.options = {"err_detect": "explode"}
    for packet, place in _placed_packets(container, stream, on_loss):
        packet.opaque = place
        if decoder.name == "hevc" and packet.is_keyframe and _is_cut_short(packet, decoder):
            place.note_damage()
        try:
            yield from decoder.decode(packet)
        except av.FFmpegError:
            place.note_damage()
    with suppress(av.FFmpegError):  # What it still held was damaged.
        yield from decoder.decode(None)


def _is_cut_short(keyframe: "av.Packet[VideoStream]", decoder: av.VideoCodecContext) -> bool:
    """Tell whether further bytes would change an H.265 picture, whose decoder reads on unaware."""
    states_lengths = (decoder.extradata or b"").startswith(b"\x01")
    if states_lengths:
        return False  # As in an MP4 file. The decoder then notices.
    data = bytes(keyframe)
    return _decoded_alone(data, decoder) != _decoded_alone(data + FILLER, decoder)


def _decoded_alone(data: bytes, like: av.VideoCodecContext) -> list[bytes]:
    decoder = av.VideoCodecContext.create("hevc", "r")
    decoder.thread_count = 1
    decoder.extradata = like.extradata
    try:
        frames = [*decoder.decode(av.Packet(data)), *decoder.decode(None)]
    except av.FFmpegError:
        return []
    return [frame.to_ndarray(format="gray").tobytes() for frame in frames]


def _place_of(frame: av.VideoFrame) -> _Place:
    assert isinstance(frame.opaque, _Place)
    return frame.opaque


def _placed_packets(
    container: InputContainer, stream: VideoStream, on_loss: Callable[[float], None]
) -> Iterator[tuple["av.Packet[VideoStream]", _Place]]:
    """Put the packets on one time line. Where joined files start their clocks anew, it runs on."""
    tick_s = float(stream.time_base or 0)
    usual_s = 1 / float(stream.guessed_rate or ASSUMED_FRAMES_PER_S)
    offset_s = -tick_s * (stream.start_time or 0)
    # An AVI file gives the order of decoding in place of the order of showing.
    states_order = container.format.name != "avi" or not stream.codec_context.has_b_frames
    group = _Group(on_loss)
    previous: _Place | None = None
    for number, packet in enumerate(_packets(container, stream)):
        due_s = previous.decoded_s + previous.lasts_s if previous else 0
        if packet is None:
            _Place(group, number, due_s, None, 0).note_damage()
            continue
        if not packet.size:
            continue
        decoded_s = due_s if packet.dts is None else offset_s + tick_s * packet.dts
        if packet.is_keyframe:
            group = _Group(on_loss)
            if previous and decoded_s <= previous.decoded_s:
                offset_s += due_s - decoded_s
                decoded_s = due_s
        shown_s = None
        if packet.pts is not None and states_order:
            shown_s = offset_s + tick_s * packet.pts
        lasts_s = tick_s * (packet.duration or 0) or usual_s
        previous = _Place(group, number, decoded_s, shown_s, lasts_s)
        yield packet, previous


def _packets(
    container: InputContainer, stream: VideoStream
) -> Iterator["av.Packet[VideoStream] | None"]:
    """Read on behind a packet that the container cannot give. None stands in its place."""
    failures = 0
    while True:
        try:
            for packet in container.demux(stream):
                failures = 0
                yield packet
            return
        except (av.InvalidDataError, av.error.MemoryError):  # The latter is an absurd length.
            failures += 1
            if failures > MOST_UNREADABLE_IN_A_ROW:
                raise
            yield None
