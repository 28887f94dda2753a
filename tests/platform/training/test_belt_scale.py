"""A mass stream that calibrates itself against its belt scale, from photos of a moving belt."""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

from beltlab.alerts.models import Alert
from beltlab.estimates import totals
from beltlab.lab.models import Sample, valid_results
from beltlab.quality.findings import Trust
from beltlab.quality.scale_zero import note_zero
from beltlab.quality.trust_wording import trust_in_words
from beltlab.reports.lab_summary import lab_summary
from beltlab.reports.overview import overview_rows
from beltlab.reports.stream_now import quantity_now
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup
from beltlab.training import automation, scale_samples
from beltlab.training.datasets import training_pairs
from beltlab.training.gate import gate_of, promote
from estimators.errors import BadInput
from estimators.simulation.moving_belt import MM_PER_PX, MovingBelt
from frontend.checklist import checklist_of
from tests.belt_signals import at, get, post, readings, total
from tests.plants import drain

SPEED_M_S = 0.06
"""One view between two frames."""


@pytest.fixture(autouse=True)
def with_scale(site):
    change_setup(site.belt, {"mm_per_px": MM_PER_PX}, whole_past=True)
    site.belt = site.plant.streams.get(pk=site.belt.pk)


def run(site, minute, pieces_a_view, minutes=1, flicker=0.02, extra_g_a_second=0):
    """Let a load pass under the camera and over the scale. Returns its true grams a second."""
    rng = np.random.default_rng(minute)
    belt = MovingBelt(rng, views=6, pieces_a_view=pieces_a_view)
    start, end = 60 * minute, 60 * (minute + minutes)
    for second in range(start + 5, end, 10):
        site.send(belt.frame_at(SPEED_M_S * second), at=at(second))
    g_a_second = belt.mass_g / belt.length_m * SPEED_M_S
    sent = readings(start - 10, end + 10, running=True, speed_m_s=SPEED_M_S)
    for reading in sent:
        reading["mass_kg"] = 5 * (g_a_second + extra_g_a_second) * rng.normal(1, flicker) / 1000
    assert post(site, site.belt, sent).status_code == 201
    return g_a_second


def settle(site):
    """Let the workers finish, and then review as the scheduler does once the news has settled."""
    drain()
    automation.review([site.belt.statuses.get().pk])()
    drain()
    return site.belt.statuses.get()


def test_it_trains_a_first_model_and_a_challenger_and_the_lab_has_the_last_word(site):
    for number in range(14):
        run(site, 10 * number, 2 + number % 9)
    live = settle(site).live
    assert live.figures["passes"]
    assert {result.lab.name for result in valid_results()} == {"Belt scale"}
    assert not site.belt.frames.filter(pinned=True).exists()
    assert all(each.out_of_fold for each in site.belt.comparisons.all())
    folds = live.training_samples.order_by("captured_at").values_list("fold", flat=True)
    assert sum(earlier != later for earlier, later in pairwise(folds)) == 3

    later = [run(site, 1440 + 130 * number, 3 + number) for number in range(5)]
    status = settle(site)
    assert status.trust == Trust.AGREES
    assert "by the belt scale" in trust_in_words(status).words
    flow = get(site, site.belt, "flow", 60 * 1440, 60 * 2100)
    assert flow["source"] == "camera"
    assert 1e6 * flow["tonnes"] == pytest.approx(60 * sum(later), rel=0.1)
    challenger = site.belt.versions.latest("number")
    assert challenger.number == live.number + 1
    browser = site.browser()
    assert "Belt scale " not in browser.get("/samples/").text
    assert "Belt scale " in browser.get("/samples/?state=by_scale").text

    statistics = f"/against-lab/?quantity=mass&stream={site.belt.pk}"
    page = browser.get(statistics).text
    assert "against the belt scale" in page
    assert "of which the belt scale weighed 10" in page
    summary = lab_summary(Stream.objects.filter(pk=site.belt.pk))
    assert (summary.agreeing, summary.quantities[0].chart) == (0, None)
    assert not gate_of(challenger).is_doubted_by_lab

    rows = ["sample,mass_g"]
    for number in range(2):
        stretch = MovingBelt(np.random.default_rng(number), 1, pieces_a_view=6)
        site.send(stretch.frame_at(0), f"S{number}", at(60 * 1000) + timedelta(hours=number))
        rows.append(f"S{number},{2 * stretch.mass_g}")
    site.lab("\n".join(rows))
    drain()
    assert site.belt.statuses.get().trust != Trust.AGREES
    by_lab = gate_of(challenger).evidence[-1]
    assert (by_lab.test_name, len(by_lab.sample_errors)) == ("On the lab's samples", 2)
    with pytest.raises(BadInput, match="do not bear this model out"):
        promote(gate_of(challenger), "someone")
    page = browser.get(statistics).text
    assert "All 2 samples" in page
    assert "samples are left out" in page
    scale_id = valid_results().earliest("pk").lab_id
    assert "All 19 samples" in browser.get(f"{statistics}&lab={scale_id}").text

    for number in range(3):
        run(site, 2880 + 130 * number, 6, extra_g_a_second=3 * max(later))
    drain()
    alert = Alert.objects.get(kind=Alert.Kind.DRIFT)
    assert "drifts from the belt scale" in alert.shown_title
    assert trust_in_words(site.belt.statuses.get()).words == "Drifting from the belt scale"


def test_a_stuck_scale_teaches_nothing_and_one_load_only_a_few_samples(site):
    stuck = run(site, 0, 5, minutes=2, flicker=0)
    drain()
    assert not Sample.objects.exists()
    assert total(site, site.belt, 0, 120)["scale_tonnes"] == pytest.approx(120 * stuck / 1e6)
    run(site, 10, 5, minutes=9)
    drain()
    titles = [task.title for task in checklist_of(site.belt).tasks]
    assert "4 of 10 samples from the belt scale or the lab" in titles
    starts = Sample.objects.order_by("starts_at").values_list("starts_at", flat=True)
    assert list(starts) == [at(60 * minute) for minute in (10, 12, 14, 16)]

    Stream.objects.filter(pk=site.belt.pk).update(learns_from_scale=False)
    run(site, 300, 9)
    drain()
    assert Sample.objects.count() == 4
    assert not training_pairs(Stream.objects.get(pk=site.belt.pk), "mass", None)


def test_a_day_has_only_so_many_and_a_corrected_travel_time_retracts_them(site, monkeypatch):
    monkeypatch.setattr(scale_samples, "MOST_A_DAY", 1)
    run(site, 0, 3)
    run(site, 10, 9)
    post(site, site.belt, readings(70, 200, t_per_h=1))
    drain()
    assert valid_results().count() == 1
    change_setup(site.belt, {"scale_travel_time_s": 30}, whole_past=True)
    drain()
    assert not valid_results().exists()


def test_a_scale_that_reads_a_load_on_the_empty_belt_teaches_nothing_until_it_is_zeroed(site):
    load = run(site, 0, 5)
    drain()
    assert valid_results().count() == 1
    run(site, 10, 0, minutes=3, extra_g_a_second=load / 2)
    run(site, 20, 8, extra_g_a_second=load / 2)
    drain()
    assert not valid_results().exists()
    run(site, 70, 0, minutes=3)
    run(site, 80, 8)
    drain()
    assert valid_results().get().sample.starts_at == at(60 * 80)


@pytest.mark.parametrize(("zero_kg_per_s", "is_told"), [(0.1, False), (1, True)])
def test_the_stream_says_when_its_scale_is_off_zero_however_long_the_belt_stood(
    site, zero_kg_per_s, is_told
):
    sent = readings(0, 60, 36, running=True) + readings(60, 600, 0, running=False)
    post(site, site.belt, sent)
    note_zero(site.belt, at(0), zero_kg_per_s)
    drain()
    (row,) = overview_rows(Stream.objects.filter(pk=site.belt.pk))
    row = replace(row, today=totals.total(site.belt, "mass", (at(0), at(600))))
    assert ("Zero it" in quantity_now(row).caveat) == is_told
