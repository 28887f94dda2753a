"""Two outline networks on one server: which of them measures for which model."""

from datetime import timedelta

from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.estimates import totals
from beltlab.estimates.models import Estimate
from beltlab.estimates.outlines import outlines_of
from beltlab.estimates.setup_preview import PREVIEWED_FIELDS, try_setup
from beltlab.lab.models import Sample
from beltlab.lab.revising import set_purpose
from beltlab.pipeline.timetable import ask_for_reviews
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.registry.versions import outliner_of
from beltlab.streams.outliners import Outliner
from beltlab.streams.setups import change_setup
from beltlab.training.exchange import model_file, upload_model
from beltlab.training.gate import gate_of, promote
from beltlab.training.reprocessing import start_reprocessing
from tests.network_upgrade import (
    SAMPLES,
    Crusher,
    stored_history,
    upgrade,
    work_out_again,
)
from tests.plants import MONDAY, drain


def test_trials_outlines_and_reprocessing_use_each_models_own_network(calibrated):
    first = calibrated.live
    old = calibrated.estimate()
    setup = calibrated.stream.current_setup
    _, tried = try_setup(old.frame, {name: getattr(setup, name) for name in PREVIEWED_FIELDS})
    upgrade()
    promote(gate_of(calibrated.challenger), "a scientist")
    new = calibrated.estimate()
    start_reprocessing(first, (new.captured_at, timezone.now()), "a scientist")
    drain()
    assert tried["psd"].particles == old.answer.particles
    assert new.answer.particles != old.answer.particles
    assert len(outlines_of(old.frame).particles) == old.answer.particles
    assert len(outlines_of(new.frame).particles) == new.answer.particles
    assert new.frame.estimates.get(version=first).answer == old.answer
    assert not Alert.objects.filter(ended_at=None).exists()


def test_the_shadow_measures_later_samples_with_both_networks(calibrated):
    upgrade()
    calibrated.sample(2, at=MONDAY + timedelta(days=1))
    StreamStatus.objects.exclude(news_since=None).update(news_until=MONDAY)
    ask_for_reviews()
    drain()
    assert gate_of(calibrated.challenger).evidence[0].paired.samples == 2


def test_an_uploaded_model_of_network_1_is_measured_for(calibrated):
    answer = calibrated.estimate().answer
    other = Crusher(calibrated.site, "Other")
    other.estimate()
    uploaded = upload_model(other.stream, model_file(calibrated.live), "a scientist")
    promote(gate_of(uploaded), "a scientist")
    assert other.estimate().answer == answer


def test_a_stream_without_calibration_moves_on_at_once_and_keeps_its_past(uncalibrated):
    before = stored_history()
    upgrade()
    work_out_again(uncalibrated)
    assert stored_history() == before
    change_setup(uncalibrated.stream, {"travel_time_s": 9}, whole_past=True)
    drain()
    assert stored_history()["roll-ups"] == before["roll-ups"]
    assert uncalibrated.estimate(MONDAY + timedelta(seconds=30)).features.extractor == 2
    minute = totals.total(uncalibrated.stream, "psd", (MONDAY, MONDAY + timedelta(minutes=1)))
    answers = [estimate.answer for estimate in Estimate.objects.filter(of_record=True)]
    assert minute.curve.particles == sum(answer.particles for answer in answers)


def test_a_first_model_of_network_2_leaves_no_comparison_blank(uncalibrated):
    set_purpose(Sample.objects.get(code="S0"), Sample.Purpose.CHECK_STANDARD, "the test", "Why not")
    uncalibrated.stream.frames.filter(sample_code="S1").update(image="", image_gone=True)
    before = stored_history()
    version = uncalibrated.train()
    work_out_again(uncalibrated)
    compared = {row.sample.code: row for row in Comparison.objects.all()}
    assert outliner_of(version) == Outliner(2)
    assert version.figures["samples"] == SAMPLES - 2
    assert {row.reason for row in compared.values()} == {""}
    assert compared["S0"].version == version
    assert compared["S1"].version.number == 0
    assert stored_history()["roll-ups"] == before["roll-ups"]


def test_a_new_stream_borrows_its_sisters_samples_on_its_own_network(calibrated):
    new = Crusher(calibrated.site, "New")
    new.sample(5)
    version = new.train()
    assert outliner_of(version) == Outliner(2)
    assert version.training_samples.filter(stream=calibrated.pk).count() == SAMPLES
