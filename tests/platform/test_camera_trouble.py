"""What a camera's frames say of its health."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
from django.utils import timezone

from beltlab.estimates.camera_health import camera_health
from estimators.simulation.film import film_frame
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain


def noisy(image, seed):
    noise = np.random.default_rng(seed).normal(0, 1, image.shape)
    return np.clip(image + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("state", "picture", "refused"),
    [
        ("fine", lambda n: rubble(n % 2).image, False),
        ("fine", lambda n: film_frame(np.random.default_rng(n), (600, 800), 0).image, False),
        ("frozen", lambda n: rubble(1).image, False),
        ("dark", lambda n: noisy(rubble(1).image // 30, n), True),
        ("blurred", lambda n: noisy(cv2.GaussianBlur(rubble(1).image, (0, 0), 7), n), True),
        ("covered", lambda n: noisy(np.full((480, 640, 3), 90), n), True),
    ],
)
def test_a_cameras_trouble_is_recognised_and_shown(site, state, picture, refused):
    for n in range(6):
        site.send(picture(n), at=timezone.now() - timedelta(seconds=6 - n), stream=site.crusher)
    drain()
    health = camera_health(site.crusher)
    page = site.browser().get(f"/streams/{site.crusher.pk}/live/", follow=True)
    assert health.state == state
    assert site.crusher.estimates.last().refused == refused
    assert health.badge.words in page.text


def test_a_belt_that_stops_sending_is_silent(site):
    for n in range(7):
        site.send(film(n).image, at=MONDAY + timedelta(seconds=n))
    assert camera_health(site.belt).state == "silent"
