"""A live model whose file is damaged or missing takes itself out, and no frame is lost."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.estimates import totals
from beltlab.pipeline.timetable import ask_after_live_models, ask_for_thinning
from beltlab.quality.models import Comparison
from beltlab.registry import versions
from beltlab.registry.versions import DAMAGED
from beltlab.streams.thinned import thinned_until
from beltlab.thinning.rules import set_rule
from beltlab.training.gate import gate_of, promote, roll_back
from estimators.errors import BadInput
from tests.damaging import damage, look_again
from tests.network_upgrade import SAMPLES, Crusher
from tests.pictures import film
from tests.plants import MONDAY, drain


def heartbeat(site, stream):
    answer = site.api().post(f"/api/v1/streams/{stream.pk}/heartbeat/", {}, "application/json")
    assert answer.status_code == 200
    return answer.json()


def new_frame(site):
    frame = site.send(film(50).image, at=timezone.now())
    drain()
    return frame


def running_alerts():
    return Alert.objects.filter(kind="model", ended_at=None)


@pytest.fixture
def live(site):
    site.weigh(range(14))
    drain()
    return site.train().version


@pytest.mark.parametrize("is_missing", [False, True])
def test_frames_are_kept_and_estimated_once_the_file_is_restored(site, live, is_missing):
    key = heartbeat(site, site.belt)["recipe"]
    restore = damage(live, is_missing)
    assert heartbeat(site, site.belt)["recipe"] == key

    frame = new_frame(site)
    site.lab(f"sample,mass_g\nS50,{film(50).mass_g:.2f}")
    site.send(film(50).image, "S50", frame.captured_at)
    look_again()
    assert frame.estimates.get(of_record=True).answer.reason == DAMAGED
    assert heartbeat(site, site.belt)["values"]["mass"]["quality"] == "bad"
    alert = running_alerts().get()
    assert "ours film belt: version 1 of its model (Mass) is damaged" in alert.title
    assert live.file.name in alert.detail
    browser = site.browser()
    for path in ("/", alert.path, reverse("admin:registry_modelversion_change", args=[live.pk])):
        assert browser.get(path, follow=True).status_code == 200

    restore()
    look_again()
    estimate = frame.estimates.get(of_record=True)
    assert (estimate.version, estimate.refused) == (live, False)
    assert Comparison.objects.get(sample__code="S50").estimate is not None
    assert not running_alerts().exists()
    assert Alert.objects.filter(kind="model").count() == 1


def test_a_new_version_and_a_rollback_answer_for_the_frames_meanwhile(site, live):
    restore_first = damage(live)
    first_frame = new_frame(site)
    site.weigh(range(14, 17))
    second = site.train().version
    promote(gate_of(second), "a scientist")
    look_again()
    assert first_frame.estimates.get(of_record=True).version == second
    assert not running_alerts().exists()
    with pytest.raises(BadInput, match="damaged"):
        promote(gate_of(live), "a scientist")

    restore_first()
    damage(second)
    second_frame = new_frame(site)
    assert second_frame.estimates.get(of_record=True).refused  # The older one does not step in.
    roll_back(second, "a scientist")
    look_again()
    assert second_frame.estimates.get(of_record=True).version == live
    assert first_frame.estimates.get(of_record=True).version == second
    assert not running_alerts().exists()


def test_a_damaged_file_is_found_although_a_worker_still_holds_the_model(site, live):
    ask_after_live_models()
    drain()
    assert not running_alerts().exists()
    default_storage.delete(live.file.name)
    assert versions.is_sound(live)
    ask_after_live_models()
    drain()
    assert running_alerts().count() == 1


def test_stones_are_outlined_for_the_damaged_model_and_need_no_image_later(site):
    crusher = Crusher(site)
    crusher.sample(SAMPLES)
    live = crusher.train()
    crusher.estimate()
    key = heartbeat(site, crusher.stream)["recipe"]
    # Of the uncalibrated model's frames, and the live one's.
    until = timezone.now().date() + timedelta(days=2)
    total = f"/api/v1/streams/{crusher.pk}/rollups/?since=2026-03-02&until={until}"
    assert site.api().get(total).json()["results"][0]["value"]
    restore = damage(live)
    assert site.api().get(total).json()["results"][0]["value"] is None

    estimate = crusher.estimate()
    assert estimate.answer.reason == DAMAGED
    assert heartbeat(site, crusher.stream)["recipe"] == key
    for path in ("/", running_alerts().get().path):
        assert site.browser().get(path, follow=True).status_code == 200

    crusher.lose_images()
    restore()
    look_again()
    estimate = estimate.frame.estimates.get(of_record=True)
    assert (estimate.version, estimate.refused) == (live, False)


def test_thinning_waits_until_the_refused_frames_have_their_estimates(site, live):
    restore = damage(live)
    site.send(film(51).image, at=MONDAY + timedelta(hours=1))
    new_frame(site)
    site.belt.frames.update(received_at=F("captured_at"))
    set_rule(site.belt, 30, "the test")
    drain()

    restore()
    look_again()
    ask_for_thinning()
    drain()
    assert thinned_until(site.belt.pk)
    day = totals.total(site.belt, "mass", (MONDAY, MONDAY + timedelta(days=1)))
    assert (day.frames, day.refused) == (15, 0)


def test_a_released_version_tells_without_its_file_that_it_reads_pretrained_features(site):
    summaries = ["ridge regressions on 60% proportions, 40% pretrained features", "ridge"]
    for number, summary in enumerate(summaries, start=1):
        site.belt.versions.create(quantity="mass", number=number, summary=summary, file="lost")
    migration = import_module("beltlab.registry.migrations.0006_pretrained_of_earlier_versions")
    migration.note_pretrained(MigrationLoader(connection).project_state().apps, None)
    released = site.belt.versions.order_by("number")
    assert [versions.reads_pretrained(version) for version in released] == [True, False]
