"""Long work goes in short transactions, and one that lasts long is named in the log."""

import threading
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.databases import long_writes
from beltlab.databases.long_writes import working_on
from beltlab.databases.steps import short_step
from beltlab.estimates import recording
from beltlab.jobs import queueing, scheduler
from beltlab.jobs.kinds import JOB_KINDS, nothing_to_commit
from beltlab.jobs.models import Job, JobList, Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue, is_pending
from beltlab.jobs.worker import Worker
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup
from estimators.errors import BadInput
from tests.pictures import film
from tests.plants import drain

with_commits = pytest.mark.django_db(transaction=True)
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="Others lock only rows.")


@pytest.fixture
def long_ones(site, monkeypatch, caplog):
    """Count every write transaction as long, and give a function that lists their names."""
    monkeypatch.setattr(long_writes, "LONG_S", 0)
    caplog.clear()
    return lambda: [
        record.fields["transaction"]
        for record in caplog.records
        if record.name == long_writes.__name__ and record.levelname == "WARNING"
    ]


@with_commits
def test_a_long_transaction_is_named_by_its_job_or_its_caller(site, long_ones):
    with transaction.atomic():
        enqueue(JobName.ROLL_UP, [site.belt.pk])
    drain()
    assert f"the job 'roll up' of organisation {site.organisation.pk}" in long_ones()
    fields = {"name": "Works", "time_zone": "UTC"}
    site.browser().post(f"/plants/{site.plant.pk}/settings/", fields)
    assert any(name.startswith("frontend.views.plants.plant_settings:") for name in long_ones())


@with_commits
def test_one_that_is_rolled_back_is_named_too(site, long_ones):
    with pytest.raises(BadInput), working_on("a preview"), transaction.atomic():
        site.plant.lock()
        raise BadInput("It cannot be.")
    assert long_ones() == ["a preview"]


@with_commits
def test_reading_and_work_that_may_last_are_not_named(site, long_ones):
    scheduler.do_alone(lambda: list(Plant.objects.all()))
    with working_on("migrating", may_last=True):
        change_plant(site.plant, {"time_zone": "UTC"}, [], "the test")
    assert long_ones() == []


@with_commits
@on_sqlite
def test_a_waiting_writer_gets_in_between_steps(site):
    has_written = threading.Event()

    def write():
        with site.scope(), transaction.atomic():
            has_written.set()
        connection.close()

    writer = threading.Thread(target=write)
    for number in range(10):
        with short_step():
            if has_written.is_set():
                break
            if number == 0:
                writer.start()
            time.sleep(0.3)  # By now it looks only every 0.1 s.
    else:
        pytest.fail("It was shut out.")
    writer.join()


def test_very_many_jobs_wait_in_lists_and_all_run_in_order(site, monkeypatch):
    monkeypatch.setattr(queueing, "JOBS_AT_A_TIME", 3)
    done = []

    def work(subject_ids):
        done.extend(subject_ids)
        return nothing_to_commit

    name = JobName.ESTIMATE_AGAIN
    monkeypatch.setitem(JOB_KINDS, name, replace(JOB_KINDS[name], work=work))
    enqueue(name, range(20), lane=site.belt.pk)
    assert Job.objects.filter(kind=name).count() == 3
    assert is_pending(name, [19])
    assert not is_pending(JobName.COMPARE, [19])

    drain()
    assert done == list(range(20))
    assert set(Job.objects.filter(kind=name).values_list("lane", flat=True)) == {site.belt.pk}
    assert not JobList.objects.exists()


def test_old_jobs_are_pruned_some_at_a_time(site, monkeypatch):
    monkeypatch.setattr(scheduler, "PRUNED_A_STEP", 2)
    monkeypatch.setattr(scheduler, "PRUNED_A_SWEEP", 5)
    enqueue(JobName.ESTIMATE, range(8))
    Job.objects.update(state=Job.State.DONE, due_at=timezone.now() - timedelta(hours=2))
    scheduler.sweep()
    assert Job.objects.count() == 3
    scheduler.sweep()
    assert not Job.objects.exists()


def test_a_long_past_is_looked_through_off_the_queue_of_live_frames(site, monkeypatch):
    monkeypatch.setattr(recording, "LONG_PAST_FROM", 2)
    monkeypatch.setattr(recording, "OUTDATED_AT_A_TIME", 2)
    for seed in range(3):
        site.send(film(seed).image)
    drain()
    change_setup(site.belt, {"belt_speed_m_s": 2.0}, whole_past=True)
    corrected = site.belt.estimates.filter(of_record=True, setup=site.belt.current_setup)

    while Worker().step([Queue.CPU]):
        pass
    assert not corrected.exists()
    drain()
    assert corrected.count() == 3
