import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.mass.flow import passage


@pytest.mark.parametrize("every_s", [0.25, 0.5, 2])
def test_the_same_belt_weighs_the_same_at_any_frame_rate(every_s):
    times_s = np.arange(every_s / 2, 60, every_s)
    speeds_m_s = np.full(len(times_s), 2.0)
    passed = passage(times_s, speeds_m_s, lengths_m=np.ones(len(times_s)), period_s=60)
    assert passed.weights.sum() == pytest.approx(120)
    assert passed.running_s == pytest.approx(60)


def test_an_outage_and_a_stopped_belt_add_nothing():
    times_s = np.concatenate([np.arange(0.5, 20), np.arange(40.5, 60)])
    speeds_m_s = np.where(times_s < 10, 0, 1.0)
    passed = passage(times_s, speeds_m_s, lengths_m=np.ones(40), period_s=60)
    assert passed.weights.sum() == pytest.approx(30)
    assert passed.running_s == pytest.approx(40)


@given(st.lists(st.floats(0, 100), min_size=2, max_size=30))
def test_frames_never_stand_for_more_than_the_period(times_s):
    ones = np.ones(len(times_s))
    passed = passage(np.sort(times_s), speeds_m_s=ones, lengths_m=ones, period_s=100)
    assert passed.weights.min() >= 0
    assert passed.running_s <= 100 + 1e-9


def test_a_photo_a_day_stands_for_no_belt():
    times_s = 86400.0 * np.arange(14)
    passed = passage(times_s, speeds_m_s=np.ones(14), lengths_m=np.ones(14), period_s=13 * 86400)
    assert passed.running_s == 0
