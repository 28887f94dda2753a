"""A stream's scale belongs to an image size, and its frames are decoded by its bit depth."""

import base64
import hashlib
import zlib
from datetime import timedelta

import cv2
import numpy as np
import pytest
from django.core.files.base import ContentFile

from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.setups import change_setup, create_stream, record_past_setup
from estimators.files.geometry import ImageSize
from estimators.files.images import decode
from estimators.imaging.camera import Box, Setup
from estimators.imaging.measuring_files import measure_file
from tests.pictures import encoded, film, rubble
from tests.plants import MONDAY, drain

LARGE = film(3).image
SMALL = cv2.resize(LARGE, (100, 75), interpolation=cv2.INTER_AREA)
OTHER_SIZE = "the image size is 100 x 75 pixels, not the 200 x 150 of the scale"


class Camera:
    """Sends a frame a minute."""

    def __init__(self, site, quantity="mass", **setup):
        self.site = site
        self.pk = create_stream(site.plant, "camera", [quantity], **setup).pk
        self.url = f"/streams/{self.pk}/setup/"
        self.time = MONDAY

    @property
    def stream(self):
        return Stream.objects.get(pk=self.pk)

    def send(self, *images):
        for image in images:
            self.time += timedelta(minutes=1)
            data = image if isinstance(image, bytes) else encoded(image)
            receive(self.stream, ContentFile(data, "f"), self.time)
        drain()

    def send_features(self, image):
        self.time += timedelta(minutes=1)
        api = self.site.api()
        path = f"/api/v1/streams/{self.pk}"
        key = api.post(f"{path}/heartbeat/", {}, "application/json").json()["recipe"]
        measurement, size = measure_file(encoded(image), Setup(2), ["mass"])
        features = zlib.compress(measurement.features["mass"])
        frame = {
            "captured_at": self.time.isoformat(),
            "sha256": hashlib.sha256(image).hexdigest(),
            "size_bytes": 1,
            "recipe": key,
            "features": {"mass": base64.b64encode(features).decode()},
            "image_size": size,
        }
        api.post(f"{path}/features/", {"frames": [frame]}, "application/json")
        drain()

    def save_setup(self, **fields):
        assert self.site.browser().post(self.url, fields).status_code == 302
        drain()

    def answers(self):
        estimates = self.stream.estimates.filter(of_record=True).order_by("captured_at")
        return [estimate.answer for estimate in estimates]

    def refused_for(self, cause="image size"):
        return [cause in getattr(answer, "reason", "") for answer in self.answers()]


@pytest.fixture
def camera(site):
    return Camera(site, mm_per_px=2)


@pytest.mark.parametrize(
    ("setup", "size", "fits"),
    [
        ({"mm_per_px": 1}, (1016, 760), True),
        ({"mm_per_px": 1}, (512, 384), False),
        ({"mm_per_px": 1}, (1100, 825), False),
        ({"mm_per_px": 1}, (1024, 3000), True),
        ({"mm_per_px": 1}, (768, 1024), True),
        ({"roi": Box(0, 0, 9, 9)}, (768, 1024), False),
        ({"card": Box(0, 0, 9, 9)}, (1024, 576), False),
        ({}, (512, 384), True),
    ],
)
def test_crops_line_cameras_and_turned_photos_keep_their_scale(setup, size, fits):
    assert Setup(image_size=ImageSize(1024, 768), **setup).fits(ImageSize(*size)) == fits


def test_one_scene_at_two_sizes_gives_one_stone_size_once_the_scale_is_mended(site):
    camera = Camera(site, "psd", mm_per_px=0.3)
    scene = rubble(1).image
    camera.send(cv2.resize(scene, (640, 640), interpolation=cv2.INTER_CUBIC), scene)
    assert camera.refused_for() == [False, True]
    camera.save_setup(mm_per_px="0.6")
    large, small = camera.answers()
    assert small.d50_mm == pytest.approx(large.d50_mm, rel=0.15)


def test_the_first_frame_decides_and_the_refusal_names_both_sizes(camera):
    camera.send(LARGE, SMALL, LARGE[2:, 4:], LARGE[:90])
    assert camera.refused_for(OTHER_SIZE) == [False, True, False, False]
    assert camera.stream.setups.count() == 1


def test_of_frames_that_arrive_together_the_earliest_decides(camera):
    receive(camera.stream, ContentFile(encoded(SMALL), "f"), MONDAY + timedelta(hours=1))
    camera.send(LARGE)
    assert camera.refused_for() == [False, True]


def test_a_stream_without_scale_region_or_card_takes_any_size(site):
    camera = Camera(site)
    camera.send(LARGE, SMALL)
    assert camera.refused_for() == [False, False]


def test_only_confirming_mends_it_and_from_the_first_frame_of_the_new_size(site, camera):
    camera.send(LARGE)
    assert "confirms_size" not in site.browser().get(camera.url).text
    camera.send(SMALL, SMALL[1:])
    assert "now have 100 x 74 pixels" in site.browser().get(camera.url).text
    camera.save_setup(mm_per_px="2", belt_speed_m_s="1")
    assert camera.refused_for() == [False, True, True]
    camera.save_setup(mm_per_px="2", belt_speed_m_s="1", confirms_size="on")
    camera.send(LARGE)
    assert camera.refused_for() == [False, False, False, True]


def test_a_scale_corrected_for_the_whole_past_refuses_the_frames_of_the_size_before(camera):
    camera.send(LARGE, SMALL)
    camera.save_setup(mm_per_px="4", whole_past="on")
    assert camera.refused_for() == [True, False]


def test_a_stream_from_before_sizes_were_kept_goes_by_its_frames(camera):
    camera.send(LARGE)
    SetupVersion.objects.update(image_size=None)
    Frame.objects.update(width_px=None, height_px=None)
    camera.send(SMALL)
    assert camera.refused_for() == [False, True]


def test_a_scale_that_is_provisioned_anew_takes_the_size_of_its_own_first_frame(camera):
    camera.send(LARGE)
    change_setup(camera.stream, {"mm_per_px": 4}, since=camera.time + timedelta(seconds=1))
    camera.send(SMALL, LARGE)
    assert camera.refused_for() == [False, False, True]


def test_an_archives_own_scale_has_its_own_size(camera):
    camera.send(LARGE)
    starts_at = camera.time + timedelta(seconds=1)
    record_past_setup(camera.stream, {"mm_per_px": 4}, starts_at, starts_at + timedelta(minutes=1))
    camera.send(SMALL, SMALL[1:])
    assert camera.refused_for() == [False, False, True]


def test_frames_that_are_measured_in_the_plant_are_held_to_the_size_too(camera):
    camera.send_features(LARGE)
    camera.send_features(SMALL)
    assert camera.refused_for(OTHER_SIZE) == [False, True]
    camera.save_setup(mm_per_px="4")
    assert camera.stream.current_setup.image_size == [100, 75]


def test_a_bit_depth_mends_the_frames_and_the_pictures_of_a_12_bit_camera(site):
    camera = Camera(site)
    camera.send(cv2.imencode(".png", LARGE[..., ::-1].astype(np.uint16) << 4)[1].tobytes())
    preview = f"/frames/{camera.stream.frames.get().pk}/preview.jpg"
    assert camera.refused_for("bit depth") == [True]
    assert decode(site.browser().get(preview).content).max() < 20
    tried = site.browser().post(f"{camera.url}trial/", {"bit_depth": "12"})
    assert "needs lab samples" in tried.text
    camera.save_setup(bit_depth="12")
    assert camera.refused_for("no model yet") == [True]
    assert decode(site.browser().get(preview).content).mean() == pytest.approx(LARGE.mean(), abs=2)


def test_a_heic_is_taken_in_and_half_a_jpeg_is_refused_but_shown(site, camera):
    jpeg = encoded(LARGE, "JPEG")
    camera.send(encoded(LARGE, "HEIF"), jpeg[:-2], jpeg[: len(jpeg) // 2] + b"\xff\xd9")
    assert camera.refused_for("no model yet") == [True, True, False]
    assert camera.refused_for("part of its data is missing") == [False, False, True]
    half = camera.stream.frames.latest("pk")
    assert site.browser().get(f"/frames/{half.pk}/preview.jpg").status_code == 200
