"""A roll-up works without the stream's lock, so anything may happen before it commits."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from django.db import transaction

from beltlab.estimates.models import Span
from beltlab.estimates.rollups import MINUTES_AT_A_TIME, roll_up
from beltlab.jobs.kinds import JOB_KINDS, TryAgain
from beltlab.jobs.names import JobName
from beltlab.products.batches import end_batch, start_batch
from beltlab.streams.plants import change_plant
from tests.plants import drain
from tests.weighed_frames import WeighedBelt, at_second


@pytest.fixture
def belt(site):
    """Three frames in the first minute of a week, which are not yet rolled up."""
    belt = WeighedBelt(site.belt)
    for second in (0, 10, 20):
        belt.weigh(second, 10)
    return belt


@pytest.fixture
def drain_overtaken(monkeypatch, belt):
    """Run all jobs, and call `meanwhile` before the commit of the belt's first of a kind."""

    def drain_overtaken(meanwhile, name=JobName.ROLL_UP):
        kind = JOB_KINDS[name]

        def work(stream_ids):
            commit = kind.work(stream_ids)
            if stream_ids == [belt.stream.pk]:
                monkeypatch.setitem(JOB_KINDS, name, kind)
                meanwhile()
            return commit

        monkeypatch.setitem(JOB_KINDS, name, replace(kind, work=work))
        drain()
        assert JOB_KINDS[name] is kind, "No such job ran."

    return drain_overtaken


def move_to_tokyo(plant):
    change_plant(plant, {"time_zone": "Asia/Tokyo"}, shifts=[], by="the test")


@pytest.mark.parametrize("second", [30, 70, 1800], ids=["same minute", "neighbour", "same hour"])
def test_a_rollup_does_not_overwrite_the_one_that_overtook_it(belt, drain_overtaken, second):
    def roll_up_another_frame():
        belt.weigh(second, 50)
        drain()

    drain_overtaken(roll_up_another_frame)
    belt.assert_rollups_are_right()


@pytest.mark.parametrize("second", [5, 70], ids=["same minute", "neighbour"])
def test_an_estimate_that_comes_during_a_rollup_is_counted(belt, drain_overtaken, second):
    drain_overtaken(lambda: belt.weigh(second, 50))
    belt.assert_rollups_are_right()


def test_a_backlog_is_finished_although_its_rollup_was_overtaken(belt, drain_overtaken):
    for minute in range(1, MINUTES_AT_A_TIME + 5):
        belt.weigh(60 * minute, 20)

    def roll_up_another_frame():
        belt.weigh(30, 50)
        drain()

    drain_overtaken(roll_up_another_frame)
    belt.assert_rollups_are_right()


def test_a_batch_that_ends_during_a_rollup_stays_ended(belt, drain_overtaken):
    batch = belt.stream.batches.create(name="B", starts_at=at_second(-60))
    belt.weigh(70, 20)
    belt.weigh(80, 20)

    drain_overtaken(lambda: end_batch(batch, "the test", at=at_second(75)))

    rollup = batch.rollups.get()
    assert rollup.ends_at == at_second(75)
    assert rollup.summary.frames == 4
    belt.assert_rollups_are_right()


def test_a_rollup_does_not_bring_back_the_days_of_the_old_time_zone(site, belt, drain_overtaken):
    def regroup():
        move_to_tokyo(site.plant)
        drain()

    drain_overtaken(regroup)

    day = belt.stream.rollups.get(span=Span.DAY)
    assert day.starts_at == datetime(2026, 3, 29, 15, tzinfo=UTC)
    belt.assert_rollups_are_right()


def test_a_rollup_that_started_before_a_change_of_time_zone_is_void(site, belt):
    drain()
    belt.weigh(30, 50)
    commit = roll_up([belt.stream.pk])
    move_to_tokyo(site.plant)
    with pytest.raises(TryAgain), transaction.atomic():
        commit()
    drain()
    belt.assert_rollups_are_right()


def test_regrouping_does_not_overwrite_a_rollup_that_overtook_it(site, belt, drain_overtaken):
    drain()
    move_to_tokyo(site.plant)

    def roll_up_another_frame():
        belt.weigh(30, 50)
        drain()

    drain_overtaken(roll_up_another_frame, JobName.REGROUP)
    belt.assert_rollups_are_right()


def test_regrouping_ends_though_a_batch_starts_meanwhile(site, belt, drain_overtaken):
    drain()
    move_to_tokyo(site.plant)
    drain_overtaken(lambda: start_batch(belt.stream, "the test"), JobName.REGROUP)
    belt.assert_rollups_are_right()
