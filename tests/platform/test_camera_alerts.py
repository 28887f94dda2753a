"""A camera with a bad picture raises one alert, which ends when it recovers."""

from datetime import timedelta
from itertools import count

import cv2
import numpy as np
import pytest
from django.utils import timezone

from beltlab.accounts.models import User
from beltlab.alerts.models import Alert
from beltlab.alerts.subscriptions import choose_kinds, recipients
from beltlab.estimates.camera_health import camera_health
from beltlab.frames.models import Frame
from beltlab.streams.setups import change_setup, create_stream
from estimators.imaging.camera import Box
from tests.pictures import film
from tests.plants import drain


def good(image):
    return image


def dark(image):
    return image // 30


def overexposed(image):
    return np.full_like(image, 255)


def covered(image):
    return np.full_like(image, 90)


def blurred(image):
    return cv2.GaussianBlur(image, (0, 0), 7)


def frozen(image):
    return film(1).image


class Camera:
    """A frame a second, in the last minute. No two are the same, unless it is frozen."""

    def __init__(self, site, stream=None):
        self.site = site
        self.stream = stream or site.belt
        self.started_at = timezone.now() - timedelta(minutes=1)
        self.numbers = count()

    def send(self, *looks):
        for look, number in zip(looks, self.numbers, strict=False):
            image = look(film(1).image).copy()
            if look is not frozen:
                image[0, number] ^= 1
            self.site.send(image, "", self.started_at + timedelta(seconds=number), self.stream)


@pytest.mark.parametrize(
    ("look", "title"),
    [
        (dark, "camera is dark"),
        (overexposed, "camera is overexposed"),
        (covered, "lens is covered"),
        (blurred, "camera is blurred"),
        (frozen, "camera is frozen"),
    ],
)
def test_each_trouble_alerts_once_until_the_camera_recovers(site, look, title):
    camera = Camera(site)
    for _ in range(2):
        camera.send(look, look, look)
        drain()
    assert title in Alert.objects.get(kind="camera", ended_at=None).title
    camera.send(good, good, good, good)
    drain()
    assert Alert.objects.get().ended_at


def test_a_trouble_that_changes_or_comes_and_goes_stays_one_alert(site):
    camera = Camera(site)
    for looks in ([dark] * 3, [covered] * 3, [good] * 3, [dark], [good] * 4):
        camera.send(*looks)
        drain()
    assert Alert.objects.get().ended_at is None


def test_frames_that_wait_for_a_worker_hide_no_trouble(site):
    camera = Camera(site)
    camera.send(dark, dark, dark)
    drain()
    camera.send(dark, dark, dark, dark)
    assert camera_health(site.belt).state == "dark"


def test_a_further_kind_of_trouble_alerts_too(site):
    camera = Camera(site)
    camera.send(good, good, good)
    drain()
    Frame.objects.update(trouble="cobwebs")
    camera.send(good)
    drain()
    assert "spoilt images" in Alert.objects.get().title
    assert "spoilt images" in site.browser().get("/").text


def test_frames_that_are_mostly_refused_alert_with_their_reason(site):
    unscaled = create_stream(site.plant, "Unscaled", ["psd"])
    Camera(site, unscaled).send(*[good] * 4)
    drain()
    assert "most frames are refused" in Alert.objects.get().title
    assert "no scale" in Alert.objects.get().detail


def test_neither_a_missing_model_nor_a_missing_image_is_the_cameras_fault(site):
    Camera(site).send(*[good] * 6)
    drain()
    Frame.objects.update(image="")
    change_setup(site.belt, {"roi": Box(0, 0, 100, 100)}, whole_past=True)
    drain()
    assert not Alert.objects.exists()


def test_archives_and_photos_on_a_bench_raise_no_alert(site):
    Camera(site).send(*[dark] * 4)
    Frame.objects.update(archive=site.belt.archives.create(folder="old"))
    bench = create_stream(site.plant, "Bench", ["mass"], kind="bench")
    Camera(site, bench).send(*[dark] * 4)
    drain()
    assert not Alert.objects.exists()


def test_it_goes_to_those_who_chose_the_silent_camera(site):
    site.browser("viewer")
    site.browser("manager")
    viewer = User.objects.get(email__startswith="viewer")
    choose_kinds(viewer, ["silent"])
    choose_kinds(User.objects.get(email__startswith="manager"), ["limits"])
    assert recipients(Alert(kind="camera", plant=site.plant)) == {viewer.email}
