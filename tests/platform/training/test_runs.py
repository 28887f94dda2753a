"""A training run as a job: its log, its progress, its cancellation and its worker's death."""

import logging
from dataclasses import replace

from beltlab.jobs import leases
from beltlab.jobs.claiming import claim_next
from beltlab.jobs.models import Job, Queue
from beltlab.jobs.scheduler import sweep
from beltlab.jobs.turns import Turns
from beltlab.jobs.worker import Worker
from beltlab.registry.models import ModelVersion
from beltlab.training import from_samples, progress
from beltlab.training.models import TrainingRun
from beltlab.training.runs import cancel, start_run
from estimators.copper import estimator as copper
from tests.plants import MONDAY, drain


def before_each_fit(monkeypatch, action):
    """Call `action` whenever a copper model is about to be fitted."""
    estimator = copper.ESTIMATOR

    def fit(examples, method):
        action()
        return estimator.fit(examples, method)

    monkeypatch.setattr(copper, "ESTIMATOR", replace(estimator, fit=fit))


def test_the_same_data_and_seed_give_the_same_file(site):
    site.weigh(range(14))
    first = site.train().version
    second = site.train().version
    assert first.file.name == second.file.name


def test_a_run_survives_its_worker_and_never_sits_on_the_estimates_queue(cabinet):
    cabinet.sample(12)
    run = start_run(cabinet.stream, "copper", "the test")
    assert claim_next([Queue.CPU, Queue.GPU], Turns()) is None
    assert claim_next([Queue.TRAIN], Turns())
    TrainingRun.objects.update(state="running", log="0.1 s  Fold 1 of 10")
    Job.objects.filter(state="running").update(due_at=MONDAY)
    sweep()
    Job.objects.update(due_at=MONDAY, error="")
    drain()
    run.refresh_from_db()
    assert run.state == "done"
    assert "Its worker stopped" in run.log
    assert ModelVersion.objects.count() == 1


def test_a_first_run_is_done_only_once_other_jobs_have_written_its_comparisons(cabinet):
    cabinet.sample(12)
    drain()
    run = start_run(cabinet.stream, "copper", "the test")
    Worker().step([Queue.TRAIN])
    held_by_another_worker = claim_next([Queue.CPU])
    assert held_by_another_worker.kind == "compare"
    while Worker().step():
        pass
    cancel(run, "a scientist who comes too late")
    run.refresh_from_db()
    assert (run.state, run.version) == ("running", cabinet.live)

    leases.run(held_by_another_worker)
    drain()
    run.refresh_from_db()
    assert run.state == "done"
    assert cabinet.stream.comparisons.exclude(estimate=None).count() == 12


def test_a_run_that_is_cancelled_as_it_starts_leaves_no_model(cabinet, monkeypatch):
    cabinet.sample(12)
    learn = from_samples.learn

    def cancel_and_learn(run, progress):
        cancel(run, "a scientist")
        return learn(run, progress)

    monkeypatch.setattr(from_samples, "learn", cancel_and_learn)
    assert cabinet.train() is None
    assert not ModelVersion.objects.exists()
    assert TrainingRun.objects.get().message == "Cancelled by a scientist."


def test_a_cancel_stops_a_run_in_the_middle_of_learning(cabinet, monkeypatch):
    monkeypatch.setattr(progress, "WRITE_EVERY_S", 0)
    cabinet.sample(12)
    shown_pct = []

    def cancel_in_third_fold():
        run = TrainingRun.objects.get()
        shown_pct.append(run.progress_pct)
        if len(shown_pct) == 3:
            cancel(run, "a scientist")

    before_each_fit(monkeypatch, cancel_in_third_fold)
    cabinet.train()
    run = TrainingRun.objects.get()
    assert shown_pct == [0, 9, 19]
    assert run.state == "cancelled"
    assert run.log.endswith("Fold 3 of 10")
    assert not ModelVersion.objects.exists()


def test_a_run_that_is_cancelled_after_its_last_fold_leaves_no_model(cabinet, monkeypatch):
    cabinet.sample(12)
    learn = from_samples.learn

    def learn_and_cancel(run, progress):
        learnt = learn(run, progress)
        cancel(run, "a scientist")
        return learnt

    monkeypatch.setattr(from_samples, "learn", learn_and_cancel)
    assert cabinet.train() is None
    assert not ModelVersion.objects.exists()


def test_what_an_estimator_warns_of_reaches_the_runs_log(cabinet, monkeypatch):
    cabinet.sample(12)
    log = logging.getLogger("estimators.copper")
    before_each_fit(monkeypatch, lambda: log.warning("The lamp flickers."))
    version = cabinet.train()
    assert "The lamp flickers." in version.run.log
    assert "Gathering the features of 12 samples" in version.run.log
