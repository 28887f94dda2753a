"""The way of a calibrated stream from one outline network to the next."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.alerts.models import Alert
from beltlab.estimates.models import FrameFeatures
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.pipeline.timetable import ask_for_renewals
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.versions import outliner_of
from beltlab.streams.outliners import Outliner
from beltlab.training import renewal
from beltlab.training.gate import Evidence, Gate, gate_of, roll_back
from beltlab.training.renewal_state import RenewalStage
from estimators.validation.paired_errors import SampleErrors
from tests.network_upgrade import (
    SAMPLES,
    stored_history,
    upgrade,
    work_out_again,
)
from tests.plants import MONDAY


def test_the_new_model_stands_by_and_history_stays_as_it_was(calibrated):
    first = calibrated.live
    before = stored_history()
    upgrade()
    work_out_again(calibrated)
    gate = gate_of(calibrated.challenger)
    assert stored_history() == before
    assert calibrated.live == first
    assert outliner_of(gate.version) == Outliner(2)
    assert gate.best.test_name == "Out of fold"
    assert gate.best.paired.samples == SAMPLES
    assert "stands by" in Alert.objects.get(ended_at=None).title
    assert calibrated.estimate().features.extractor == 1


def test_the_gate_scores_each_side_as_its_own_training_did(calibrated):
    upgrade()
    paired = gate_of(calibrated.challenger).best.paired
    assert paired.live == pytest.approx(calibrated.live.figures["mae"], abs=0.02)
    assert paired.challenger == pytest.approx(calibrated.challenger.figures["mae"], abs=0.02)


def test_a_stream_that_promotes_by_itself_moves_on_and_says_so(calibrated):
    first = calibrated.live
    answer = calibrated.estimate(MONDAY + timedelta(hours=1)).answer
    before = stored_history()
    calibrated.promote_by_itself()
    upgrade()
    work_out_again(calibrated)
    late = calibrated.estimate(MONDAY + timedelta(hours=2))
    assert stored_history()["comparisons"] == before["comparisons"]
    assert outliner_of(calibrated.live) == Outliner(2)
    assert "has gone live" in Alert.objects.get().title
    assert calibrated.estimate().features.extractor == 2
    assert late.version == first
    assert late.answer == answer


@pytest.mark.parametrize(
    ("worse_by", "is_fit"), [((-0.5, -0.4), True), ((-0.5, 0.6), True), ((0.5, 0.4), False)]
)
def test_new_outlines_need_only_be_no_worse_within_noise(site, worse_by, is_fit):
    errors = [SampleErrors("S", live=2, challenger=2 + more) for more in worse_by * 6]
    version = DeploymentHistory(site.crusher, "psd").shipped
    gate = Gate(version, version, [Evidence("", "", errors)], renews_outlines=True)
    assert gate.is_fit_to_renew == is_fit
    assert gate.needs_reason != is_fit


def test_the_upgrade_trains_once_however_often_it_is_started(calibrated, monkeypatch):
    monkeypatch.setattr(renewal, "MEASURED_AT_A_TIME", 5)
    renewal.renew([calibrated.pk])  # Its worker dies before the commit.
    assert FrameFeatures.objects.filter(extractor=2).count() == 5
    worker = Worker()
    for _ in range(12):
        ask_for_renewals()
        skip_waits()
        worker.step()
    upgrade()
    assert calibrated.stream.training_runs.filter(started_by="Beltlab").count() == 1
    assert Alert.objects.count() == 1


def test_a_rollback_brings_the_old_answers_back_and_is_not_undone(calibrated):
    first = calibrated.live
    answer = calibrated.estimate().answer
    calibrated.promote_by_itself()
    upgrade()
    roll_back(calibrated.live, "a scientist")
    calibrated.train()
    upgrade()
    assert calibrated.live == first
    assert calibrated.stage == RenewalStage.KEPT
    assert calibrated.estimate().answer == answer
    assert outliner_of(calibrated.train(keeps_outliner=True)) == Outliner(1)


def test_without_images_a_stream_stays_until_it_has_new_samples(calibrated):
    calibrated.lose_images()
    upgrade()
    assert calibrated.stage == RenewalStage.FEW_IMAGES
    assert "needs 10 samples" in Alert.objects.get().detail
    assert outliner_of(calibrated.train()) == Outliner(1)
    calibrated.sample(SAMPLES, at=MONDAY + timedelta(days=1))
    upgrade()
    assert outliner_of(calibrated.challenger) == Outliner(2)
    assert calibrated.challenger.figures["samples"] == SAMPLES


def test_a_lost_image_file_costs_the_upgrade_only_its_own_sample(calibrated, monkeypatch):
    monkeypatch.setattr(renewal, "MEASURED_AT_A_TIME", 1)
    frame = calibrated.stream.frames.get(sample_code="S0")
    data = frame.read()
    default_storage.delete(frame.image.name)
    upgrade()
    assert outliner_of(calibrated.challenger) == Outliner(2)
    assert calibrated.challenger.figures["samples"] == SAMPLES - 1
    default_storage.save(frame.image.name, ContentFile(data))
    assert calibrated.train().figures["samples"] == SAMPLES
