"""A sample whose time is known only to the minute is learnt from only if the belt was steady."""

from datetime import timedelta

import numpy as np
import pytest

from beltlab.streams.setups import change_setup
from beltlab.training.datasets import training_pairs
from beltlab.training.steadiness import CHANGED, NOT_SEEN, why_unsteady
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain

SECONDS = range(-60, 61, 4)
"""The frames around a time to the minute."""


def run_belt(site, stream, hour, image_at, seconds=SECONDS):
    for second in seconds:
        taken_at = MONDAY + timedelta(hours=hour, seconds=second)
        site.send(image_at(second), at=taken_at, stream=stream)


def pieces_of_film(second, pieces):
    """Give one of a few loads of film, rolled along the belt so that no two frames are equal."""
    return np.roll(film(1, pieces).image, second, axis=0)


def test_a_run_leaves_out_the_samples_of_a_changing_or_unseen_belt_and_says_so(site):
    change_setup(site.belt, {"mm_per_px": 5, "belt_speed_m_s": 0.075}, whole_past=True)
    site.weigh(range(12))
    run_belt(site, site.belt, 1, lambda second: pieces_of_film(second, 6))
    run_belt(site, site.belt, 2, lambda second: pieces_of_film(second, 6 if second < 30 else 14))
    run_belt(site, site.belt, 3, lambda second: pieces_of_film(second, 6), seconds=[-2, 0, 2])
    times = {"Steady": "10:00", "Surge": "11:00", "Unseen": "12:00"}
    rows = [f"{code},2026-03-02 {time},{film(1, 6).mass_g:.1f}" for code, time in times.items()]
    site.lab("\n".join(["sample,sampled_at,mass_g", *rows]))

    run = site.train()
    assert f"Left out Surge: {CHANGED}." in run.message
    assert f"Left out Unseen: {NOT_SEEN}." in run.message
    assert f"Left out Surge: {CHANGED}" in run.log
    learnt = set(run.version.training_samples.values_list("result__sample__code", flat=True))
    assert learnt & times.keys() == {"Steady"}


@pytest.mark.parametrize(("later_d63_mm", "reasons"), [(9, []), (16, [CHANGED])])
def test_a_curve_must_stay_the_same_over_the_doubt(site, later_d63_mm, reasons):
    def image_at(second):
        return rubble(100 + second, 9 if second < 20 else later_d63_mm).image

    run_belt(site, site.crusher, 0, image_at, seconds=range(-60, 61, 5))
    site.lab("sample,sampled_at,sieve_mm,passing_pct\nA,2026-03-02 09:00,8,20")
    drain()
    assert list(why_unsteady(training_pairs(site.crusher, "psd", None)).values()) == reasons
