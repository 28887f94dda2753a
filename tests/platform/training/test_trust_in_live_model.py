"""What puts a live model in doubt: drift, changed images, and a changed set-up."""

import re
from datetime import timedelta
from statistics import fmean

import pytest
from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.quality.models import Comparison
from beltlab.streams.setups import change_setup
from tests.pictures import face
from tests.plants import MONDAY, drain


def test_drift_raises_one_alert_an_episode(shifted):
    assert shifted.trust == "Drifting from the lab"
    shifted.sample(3, bias=2, at=MONDAY + timedelta(2))
    assert Alert.objects.get().kind == "drift"
    assert Alert.objects.get().ended_at is None
    shifted.sample(16, at=MONDAY + timedelta(3))
    assert Alert.objects.get().ended_at


def test_a_drift_alert_names_the_samples_that_its_figure_comes_from(shifted):
    alert = Alert.objects.get()
    first, last = re.search(
        r"from (\S+) of 3 Mar 2026 to (\S+) of 3 Mar 2026", alert.detail
    ).groups()
    by_code = {each.sample.code: each for each in Comparison.objects.all()}
    span = (by_code[first].captured_at, by_code[last].captured_at)
    named = Comparison.objects.filter(captured_at__range=span)
    bias = fmean(each.estimate - each.lab for each in named)
    assert alert.detail.startswith(f"Reads {round(-bias, 1):g} points low on average")
    assert f"From {len(named)} samples." in alert.detail
    assert "&since=2026-03-03&until=2026-03-03" in alert.path
    assert shifted.site.browser().get(alert.path).status_code == 200


def test_changed_images_raise_an_alert_without_any_help_from_the_lab(cabinet):
    cabinet.sample(12)
    cabinet.train()
    for number in range(14):
        at = MONDAY + timedelta(days=1, seconds=number)
        cabinet.site.send(face(85 + number / 2, lamp=(0.75,) * 3), at=at, stream=cabinet.stream)
        drain()
    assert "changed in brightness" in Alert.objects.get(kind="images").title


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"roi": (50, 50, 120, 120)}, "region"),
        ({"card": (0, 0, 9, 9)}, "region"),
        ({"camera_name": "B"}, "camera"),
        ({"mm_per_px": 0.2}, "scale"),
    ],
)
def test_a_changed_set_up_puts_the_model_in_doubt(cabinet, change, part):
    change_setup(cabinet.stream, {"camera_name": "A", "mm_per_px": 0.1})
    cabinet.sample(12)
    cabinet.train()
    change_setup(cabinet.stream, change)
    drain()
    assert cabinet.trust == f"In doubt: the {part} has changed"


def test_one_sample_under_a_new_set_up_does_not_end_the_doubt(cabinet):
    change_setup(cabinet.stream, {"camera_name": "A"})
    cabinet.sample(11)
    change_setup(cabinet.stream, {"camera_name": "B"})
    cabinet.sample(1, at=timezone.now())
    cabinet.train()
    assert cabinet.trust == "In doubt: the camera has changed"
