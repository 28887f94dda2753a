"""The demo's plants at work, and how a demo that was stopped takes up again."""

import os
from datetime import timedelta

import pytest
from django.db.models import F

from beltlab.cli.demo import _clear_unless_filled, _isolate_environment
from beltlab.demo import live
from beltlab.demo.plants import PLANTS
from beltlab.frames.models import Frame
from beltlab.streams.setups import create_stream
from tests.plants import drain

FILM_SOUTH = PLANTS[1]


@pytest.fixture
def belt(site, monkeypatch):
    """A film belt, whose past is short."""
    monkeypatch.setattr(live, "PAST", 6 * live.PAST_EVERY)
    monkeypatch.setattr(live, "PAST_AT_ONCE", 4 * live.PAST_EVERY)
    return create_stream(site.plant, "Shredder", [FILM_SOUTH.quantity], **FILM_SOUTH.setup)


def started(belt):
    plant = live.LivePlant(FILM_SOUTH, belt)
    plant.catch_up()
    return plant


def test_a_belt_starts_with_its_latest_frames_and_sends_the_earlier_ones_when_there_is_room(belt):
    plant = started(belt)
    assert belt.frames.count() == 5
    plant.take_turn(live.LIVE_EVERY)
    assert belt.frames.count() == 6
    drain()
    plant.take_turn(2 * live.LIVE_EVERY)
    assert belt.frames.count() == 9
    assert len(set(belt.frames.values_list("sha256"))) == 9


@pytest.mark.parametrize(("pause", "frames"), [(timedelta(0), 6), (timedelta(days=3), 10)])
def test_a_later_start_fills_only_the_gap_and_with_new_pictures(belt, pause, frames):
    started(belt)
    Frame.objects.update(captured_at=F("captured_at") - pause, stated_at=F("stated_at") - pause)
    started(belt)
    assert belt.frames.count() == frames
    assert len(set(belt.frames.values_list("sha256"))) == frames


def test_each_event_is_on_soon_after_the_start_and_has_been_just_before_it():
    stories = [demo.story for demo in PLANTS]
    soon = [turn * live.LIVE_EVERY for turn in range(1, 19)]
    before = [-steps * live.PAST_EVERY for steps in range(live.PAST_AT_ONCE // live.PAST_EVERY)]
    for kind in ("stops", "lumps", "drifts"):
        events = [getattr(story, kind) for story in stories if getattr(story, kind)]
        assert any(event.is_on(clock) for event in events for clock in soon), kind
        assert any(event.is_on(clock) for event in events for clock in before), kind


def test_the_demo_keeps_the_setting_that_it_asks_for_but_no_service(monkeypatch, tmp_path):
    environment = {"BELTLAB_WEBHOOKS_PRIVATE": "true", "BELTLAB_DATABASE_URL": "postgres:///real"}
    monkeypatch.setattr(os, "environ", environment)
    _isolate_environment(tmp_path)
    assert environment["BELTLAB_WEBHOOKS_PRIVATE"] == "true"
    assert "BELTLAB_DATABASE_URL" not in environment


def test_the_demo_of_an_earlier_release_is_moved_aside(tmp_path):
    folder = tmp_path / "simulated-demo"
    folder.mkdir()
    (folder / "filled").touch()
    _clear_unless_filled(folder, fresh=False)
    assert not folder.exists()
    assert len(list(tmp_path.glob("simulated-demo-earlier-*/filled"))) == 1
