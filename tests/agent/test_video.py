"""Every whole picture of a video is read, at its true time and in its true shape."""

import io
import os
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from beltlab.agent.config import CameraConfig
from beltlab.agent.spool import Spool
from beltlab.agent.spool_rows import SpoolState
from beltlab.agent.state import SharedState
from beltlab.agent.video import read_video
from beltlab.agent.video_pictures import whole_pictures
from estimators.errors import BadInput
from tests.pictures import rubble
from tests.spooling import NOON

FRAMES_PER_S = 10
GROUP = 10
CODECS = {
    "h264": ("libx264", {"bf": "0", "sc_threshold": "0"}),
    "h264 in slices": ("libx264", {"bf": "0", "sc_threshold": "0", "slices": "4"}),
    "h264 with B-frames": ("libx264", {"bf": "2", "b_strategy": "0", "sc_threshold": "0"}),
    "h265": ("libx265", {"x265-params": "bframes=0:scenecut=0:open-gop=0:log-level=none"}),
    "mpeg4": ("mpeg4", {"sc_threshold": "1000000000", "qmax": "4"}),
}


def belt(number):
    return np.ascontiguousarray(np.roll(rubble(1).image, 9 * number, 0)[:128, :192])


def film(format, codec="h264 with B-frames", count=30, damage=None, prepare=None, scene=belt):
    """Encode a moving belt. `damage` changes the bytes of the packets of some numbers."""
    file = io.BytesIO()
    name, options = CODECS[codec]
    height, width = scene(0).shape[:2]
    with av.open(file, "w", format) as video:
        options = options | {"g": str(GROUP), "threads": "1"}
        stream = video.add_stream(name, FRAMES_PER_S, options, width=width, height=height)
        if prepare:
            prepare(stream)
        frames = [av.VideoFrame.from_ndarray(scene(number)) for number in range(count)]
        packets = [packet for frame in [*frames, None] for packet in stream.encode(frame)]
        for number, packet in enumerate(packets):
            if damage and number in damage:
                packet = changed(packet, damage[number](bytes(packet)))
            video.mux(packet)
    return file.getvalue()


def changed(packet, data):
    other = av.Packet(data)
    for name in ("stream", "time_base", "pts", "dts", "is_keyframe"):
        setattr(other, name, getattr(packet, name))
    return other


def first_half(data):
    # The encoder's long note stands before the first keyframe's picture.
    return data[: len(data) * 3 // 5]


def pictures_of(data):
    with av.open(io.BytesIO(data)) as container:
        return [(each.at_s, each.as_bgr()[..., ::-1]) for each in whole_pictures(container)]


def numbers_of(data, period=1000):
    """Give each picture's number by its time, after checking that it shows that moment."""
    numbers = []
    for at_s, image in pictures_of(data):
        number = round(at_s * FRAMES_PER_S)
        assert at_s == pytest.approx(number / FRAMES_PER_S, abs=0.002)
        assert np.abs(image.astype(int) - belt(number % period)).mean() < 8
        numbers.append(number)
    return numbers


@pytest.mark.parametrize("format", ["h264", "mp4", "mpegts", "matroska", "avi"])
def test_every_frame_has_its_true_time(format):
    assert numbers_of(film(format)) == list(range(30))


def test_joined_segments_run_on():
    assert numbers_of(3 * film("mpegts", count=10), period=10) == list(range(30))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("keyframe", [0, 10])
def test_pictures_that_are_drawn_from_half_a_keyframe_are_dropped(codec, keyframe):
    numbers = numbers_of(film("mpegts", codec, damage={keyframe: first_half}))
    spoilt = range(keyframe, keyframe + GROUP)
    assert numbers == [number for number in range(30) if number not in spoilt]


@pytest.mark.parametrize("format", ["h264", "mp4"])
def test_reading_goes_on_from_the_keyframe_after_a_damaged_packet(format):
    numbers = numbers_of(film(format, "h264", damage={13: first_half}))
    assert numbers == [*range(13), *range(20, 30)]


def test_b_frames_that_are_drawn_from_a_later_damaged_picture_are_dropped():
    numbers = numbers_of(film("mp4", damage={14: first_half}))
    assert numbers == [*range(14), *range(20, 30)]


def test_a_packet_that_cannot_be_decoded_at_all_does_not_end_the_video():
    data = bytearray(film("mp4", "h264"))
    with av.open(io.BytesIO(data)) as container:
        packet = list(container.demux(video=0))[13]
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    assert numbers_of(bytes(data)) == [*range(13), *range(20, 30)]


@pytest.mark.parametrize("format", ["mp4", "hevc"])
def test_whole_h265_keyframes_are_kept(format):
    assert numbers_of(film(format, "h265", count=12)) == list(range(12))


def test_wide_pixels_become_square():
    def narrow(number):
        return cv2.resize(belt(number), (96, 128), interpolation=cv2.INTER_AREA)

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    ((_, image),) = pictures_of(film("mp4", count=1, prepare=widen, scene=narrow))
    assert np.abs(image.astype(int) - belt(0)).mean() < 10


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_video_comes_out_upright(quarters):
    def turned(number):
        return np.ascontiguousarray(np.rot90(belt(number), -quarters))

    def turn_back(stream):
        stream.set_display_rotation(90 * quarters)

    assert numbers_of(film("mp4", count=2, prepare=turn_back, scene=turned)) == [0, 1]


def spooled_times(tmp_path, name, data):
    path = tmp_path / name
    path.write_bytes(data)
    os.utime(path, (NOON.timestamp(), NOON.timestamp()))
    spool = Spool(tmp_path / "spool", 10**8)
    try:
        camera = CameraConfig(stream=1, source=str(path), rate=1)
        read_video(SharedState(camera, spool, once=True, stop=threading.Event()))
        frames = spool.newest_frames(SpoolState.NEW, 100)
    finally:
        spool.close()
    return sorted(round((frame.time - NOON).total_seconds(), 2) for frame in frames)


def test_a_raw_or_joined_file_ends_when_it_was_written(tmp_path):
    assert spooled_times(tmp_path, "belt.h264", film("h264")) == [-3, -2, -1]
    (tmp_path / "other").mkdir()
    joined = 3 * film("mpegts", count=10)
    assert spooled_times(tmp_path / "other", "belt.ts", joined) == [-3, -2, -1]


def test_a_video_without_a_whole_picture_is_an_error(tmp_path):
    with pytest.raises(BadInput, match="no whole picture"):
        spooled_times(tmp_path, "belt.ts", film("mpegts", count=5, damage={0: first_half}))


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    def name_it(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "Forderband"

    data = film("avi", "mpeg4", prepare=name_it).replace(b"Forderband", b"F\xf6rderband")
    assert spooled_times(tmp_path, os.fsdecode(b"F\xf6rderband.avi"), data) == [-3, -2, -1]


def test_a_codec_without_a_decoder_is_named_as_the_cause(tmp_path):
    data = film("avi", "mpeg4").replace(b"FMP4", b"ZZZZ")
    with pytest.raises(BadInput, match="codec is not supported"):
        spooled_times(tmp_path, "belt.avi", data)


def test_damaged_pictures_are_reported(tmp_path, caplog):
    spooled_times(tmp_path, "belt.mp4", film("mp4", "h264", damage={13: first_half}))
    assert "from 1.3 s on" in caplog.text


def test_a_packet_that_the_container_cannot_give_does_not_end_the_video():
    file = io.BytesIO()
    with av.open(file, "w", "yuv4mpegpipe") as video:
        stream = video.add_stream("rawvideo", FRAMES_PER_S, width=192, height=128)
        for number in range(5):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(belt(number))))
    frames = file.getvalue().split(b"FRAME\n")
    frames[2] += b"no frame\n"
    assert numbers_of(b"FRAME\n".join(frames)) == [0, 1, 2, 3, 4]
