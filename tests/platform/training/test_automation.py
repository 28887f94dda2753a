"""The loop that trains and promotes by itself."""

from beltlab.lab.models import Sample
from beltlab.lab.revising import set_purpose
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from beltlab.training.gate import gate_of
from beltlab.training.models import TrainingRun
from tests.plants import drain


def test_the_loop_closes_by_itself(cabinet):
    cabinet.sample(9)
    cabinet.review()
    assert cabinet.trust == "Not yet calibrated: 9 of 10 samples"
    assert not TrainingRun.objects.exists()
    cabinet.sample(3)
    cabinet.review()
    assert cabinet.live.number == 1
    cabinet.sample(30, bias=2)
    cabinet.review()
    cabinet.sample(12, bias=2)
    cabinet.review()
    assert cabinet.live.number == 1
    assert ModelVersion.objects.count() == 2
    Stream.objects.update(promotes_itself=True)
    cabinet.sample(1, bias=2)
    cabinet.review()
    assert cabinet.live.number == 2
    assert cabinet.live.deployments.last().deployed_by == "Beltlab"


def test_correcting_the_result_that_spoilt_the_first_model_trains_again_once(cabinet):
    cabinet.sample(11)
    cabinet.sample(1, bias=-70)
    cabinet.review()
    assert cabinet.live is None
    cabinet.site.lab("sample,copper_pct\nS11,92\n", changed="correction", reason="A typo.")
    for _ in range(3):
        drain()
        cabinet.review()
    assert cabinet.live.number == 2
    assert TrainingRun.objects.count() == 2


def test_check_standards_do_not_count_towards_a_model(cabinet):
    cabinet.sample(10)
    set_purpose(Sample.objects.first(), Sample.Purpose.CHECK_STANDARD, "the lab", "It is one.")
    drain()
    cabinet.review()
    assert "9 of 10" in cabinet.trust
    assert not TrainingRun.objects.exists()


def test_results_that_come_during_a_run_are_reviewed_after_it(cabinet):
    cabinet.sample(12)
    running = {"material": cabinet.stream.material, "state": "running", "offered": 10}
    cabinet.stream.training_runs.create(quantity="copper", **running)
    cabinet.review()
    TrainingRun.objects.update(state="failed")
    cabinet.review()
    assert cabinet.live.training_samples.count() == 12


def test_a_challenger_that_refuses_as_much_as_the_live_model_is_not_frozen_for_ever(
    cabinet, monkeypatch
):
    monkeypatch.setattr("beltlab.training.automation.LONGEST_SHADOW", 6)
    cabinet.sample(12)
    cabinet.train()
    challenger = cabinet.train()
    cabinet.sample(6, lamp=0.4)
    cabinet.review()
    assert not gate_of(challenger).evidence[0].sample_errors
    assert TrainingRun.objects.count() == 3
