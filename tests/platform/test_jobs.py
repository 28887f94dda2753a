import threading
import time
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from beltlab.accounts.tenancy import current_tenant
from beltlab.jobs import leases, scheduler
from beltlab.jobs.broker import served_by
from beltlab.jobs.claiming import claim_next
from beltlab.jobs.kinds import JOB_KINDS, JobKind, TryAgain
from beltlab.jobs.leases import run
from beltlab.jobs.models import Job, Queue, WorkerPulse
from beltlab.jobs.outages import StorageDown
from beltlab.jobs.queueing import enqueue, skip_waits
from beltlab.jobs.scheduler import Scheduler, sweep
from beltlab.jobs.turns import Turns
from beltlab.jobs.worker import Worker

POISON = 13


@pytest.fixture
def done(monkeypatch):
    """The batches that two kinds of job have committed, and the subjects given up on."""
    record = []

    def work(subjects):
        if POISON in subjects:
            raise ValueError("poison")
        return lambda: record.append((current_tenant(), subjects))

    monkeypatch.setitem(JOB_KINDS, "usual", JobKind(work, batch_size=3, give_up=record.append))
    monkeypatch.setitem(JOB_KINDS, "urgent", JobKind(work, priority=1))
    monkeypatch.setattr(leases, "RETRY_AFTER_S", (0, 0, 0))
    return record


def work_off():
    worker = Worker()
    while worker.step():
        pass


def lapse():
    Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def test_batches_go_by_priority_and_in_turn_across_tenants(site, outsider, done):
    enqueue("usual", range(1, 8))
    with outsider.scope():
        enqueue("usual", range(21, 25))
        enqueue("urgent", [30])
    work_off()
    ours = site.organisation.pk
    theirs = outsider.organisation.pk
    assert done[:3] == [(theirs, [30]), (ours, [1, 2, 3]), (theirs, [21, 22, 23])]
    assert len(done) == 6


def test_a_tenants_streams_take_turns_and_urgent_work_starves_nobody(site, outsider, done):
    enqueue("urgent", range(100, 120), lane=1)
    enqueue("urgent", [200], lane=2)
    with outsider.scope():
        enqueue("usual", [300])
    work_off()
    order = [subjects[0] for _, subjects in done]
    assert order.index(200) == 1
    assert order.index(300) < 8


def order_after_a_long_batch(organisation):
    turns = Turns()
    turns.note_batch(organisation.pk, took_s=600)
    order = []
    while claim := claim_next([Queue.CPU], turns):
        order += claim.jobs.values()
    return order


def test_after_a_long_batch_all_of_another_tenants_streams_go_first(site, outsider, done):
    enqueue("usual", [1])
    with outsider.scope():
        for lane in range(11, 17):
            enqueue("usual", [lane], lane=lane)
    assert order_after_a_long_batch(site.organisation) == [11, 12, 13, 14, 15, 16, 1]


def test_after_a_long_batch_a_tenant_gives_no_way_to_less_urgent_work(site, outsider, done):
    enqueue("urgent", [1, 2])
    with outsider.scope():
        enqueue("usual", [11])
    assert order_after_a_long_batch(site.organisation) == [1, 2, 11]


def test_a_gathering_job_stands_for_all_requests_until_it_starts(site, done, monkeypatch):
    monkeypatch.setitem(
        JOB_KINDS, "slow", replace(JOB_KINDS["usual"], gathers_for=timedelta(hours=1))
    )
    for _ in range(3):
        enqueue("slow", [1])
    assert claim_next([Queue.CPU]) is None
    assert skip_waits()
    running = claim_next([Queue.CPU])
    enqueue("slow", [1])
    assert len(running.jobs) == 1
    assert Job.objects.count() == 2


def test_one_bad_subject_fails_alone_and_visibly(site, done):
    enqueue("usual", [12, POISON, 14])
    work_off()
    assert done == [(site.organisation.pk, [12]), POISON, (site.organisation.pk, [14])]
    assert "poison" in Job.objects.get(state=Job.State.FAILED).error


def test_a_job_of_an_unknown_kind_fails_alone_and_visibly(site, done, caplog):
    Job.objects.create(kind="from the future", subject_id=7, queue=Queue.CPU, priority=1)
    enqueue("usual", [1])
    work_off()
    assert done == [(site.organisation.pk, [1])]
    assert "from the future" in Job.objects.get(state=Job.State.FAILED).error
    assert "from the future" in caplog.text


def test_void_work_is_done_again_and_costs_no_attempt(site, done, monkeypatch):
    def overtaken():
        raise TryAgain

    with monkeypatch.context() as contention:
        contention.setitem(JOB_KINDS, "usual", JobKind(lambda subjects: overtaken))
        enqueue("usual", [1])
        for _ in range(6):
            lapse()
            assert Worker().step()
    assert Job.objects.get().attempts == 0
    lapse()
    work_off()
    assert done == [(site.organisation.pk, [1])]


def test_a_worker_that_wakes_after_its_lease_commits_nothing(site, done):
    enqueue("usual", [1])
    frozen = claim_next([Queue.CPU])
    sweep()
    assert claim_next([Queue.CPU]) is None
    lapse()
    sweep()
    successor = claim_next([Queue.CPU])
    run(frozen)
    assert done == []
    run(successor)
    assert len(done) == 1


def test_a_job_that_keeps_killing_its_worker_is_given_up(site, done):
    enqueue("usual", [1])
    while claim_next([Queue.CPU]):
        lapse()
        sweep()
    assert done == [1]
    assert Job.objects.get().attempts == 4


def test_an_outage_costs_no_attempt_but_one_unreadable_file_does(site, done, monkeypatch):
    def unreadable(*arguments):
        raise StorageDown("no answer")

    monkeypatch.setitem(JOB_KINDS, "usual", replace(JOB_KINDS["usual"], work=unreadable))
    enqueue("usual", [1])
    with monkeypatch.context() as outage:
        outage.setattr(default_storage, "save", unreadable)
        for _ in range(6):
            lapse()
            assert Worker().step()
    assert (Job.objects.get().attempts, done) == (0, [])
    lapse()
    work_off()
    assert (Job.objects.get().state, done) == (Job.State.FAILED, [1])


@pytest.mark.django_db(transaction=True)
def test_a_periodic_task_that_fails_stops_no_other_and_waits_its_turn(monkeypatch):
    called = []

    def failing():
        called.append("failing")
        raise ValueError

    tasks = dict.fromkeys([failing, lambda: called.append("next")], timedelta(hours=1))
    monkeypatch.setattr(scheduler, "PERIODIC_TASKS", tasks)
    ticking = Scheduler()
    for _ in range(2):
        ticking.tick()
    assert called == ["failing", "next"]


def test_finished_jobs_are_pruned(site, done):
    enqueue("usual", [1])
    work_off()
    Job.objects.update(due_at=timezone.now() - timedelta(hours=2))
    sweep()
    assert not Job.objects.exists()


def test_jobs_wait_for_a_gpu_only_while_its_worker_is_alive(db):
    pulse = WorkerPulse.objects.create(queue=Queue.GPU, seen_at=timezone.now())
    assert served_by(Queue.GPU) == Queue.GPU
    pulse.seen_at -= timedelta(minutes=1)
    pulse.save()
    assert served_by(Queue.GPU) == Queue.CPU


@pytest.mark.django_db(transaction=True)
def test_workers_side_by_side_run_each_job_once(site, done):
    def worker():
        work_off()
        connection.close()

    enqueue("usual", range(100, 400))
    threads = [threading.Thread(target=worker) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Counter(s for _, subjects in done for s in subjects) == Counter(range(100, 400))


@pytest.mark.django_db(transaction=True)
def test_a_long_job_renews_its_lease(site, monkeypatch):
    def work(subjects):
        first = Job.objects.get().due_at
        deadline = time.monotonic() + 120
        while Job.objects.get().due_at == first:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return lambda: None

    monkeypatch.setattr(leases, "RENEW_EVERY_S", 0.02)
    monkeypatch.setitem(JOB_KINDS, "long", JobKind(work))
    enqueue("long", [1])
    Worker().step()
    assert Job.objects.get().state == Job.State.DONE
