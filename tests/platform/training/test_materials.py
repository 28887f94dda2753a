"""Models of several materials, and of batches, on one stream."""

from datetime import timedelta

from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.pipeline.samples import compare_all_samples
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from beltlab.streams.setups import name_material
from beltlab.training.gate import gate_of, promote, roll_back
from beltlab.training.models import TrainingRun
from beltlab.training.reprocessing import start_reprocessing
from tests.plants import MONDAY, drain


def test_naming_the_material_later_keeps_the_model_its_past_and_its_gate(cabinet):
    Stream.objects.update(material=None)
    cabinet.stream.refresh_from_db()
    cabinet.sample(12)
    cabinet.review()
    name_material(cabinet.stream, "Brass")
    cabinet.stream.refresh_from_db()
    drain()
    cabinet.review()
    first = ModelVersion.objects.get()
    second = cabinet.train()
    assert cabinet.live == first
    assert gate_of(second).live == first
    promote(gate_of(second), "a scientist")
    compare_all_samples(cabinet.stream.pk)
    drain()
    assert set(Comparison.objects.values_list("version", flat=True)) == {first.pk}
    assert roll_back(second, "a scientist") == first
    assert cabinet.live == first


def test_each_material_has_its_own_loop_even_after_its_batch_has_ended(cabinet):
    cabinet.sample(6)
    for day in range(1, 5):
        bronze = cabinet.add_batch("Bronze", day).material
        cabinet.sample(5, at=MONDAY + timedelta(day))
    cabinet.review()
    version = ModelVersion.objects.get()
    assert version.material == bronze
    assert version.training_samples.count() == 20
    assert cabinet.trust == "Not yet calibrated: 6 of 10 samples"

    cabinet.sample(5)
    cabinet.review()
    versions = ModelVersion.objects.order_by("pk")
    assert [each.training_samples.count() for each in versions] == [20, 11]
    browser = cabinet.site.browser()
    assert "Copper, Bronze" in browser.get(f"/admin/streams/{cabinet.stream.pk}/").text
    assert browser.get("/admin/models/").text.count(">Live<") == 2

    cabinet.add_batch("Bronze", 5)
    cabinet.sample(10, bias=2, at=MONDAY + timedelta(5))
    assert "drifts from the lab on Bronze" in Alert.objects.get(kind="drift").title
    start_reprocessing(version, (MONDAY, timezone.now()), "the test")
    drain()
    assert version.reprocessings.get().frames == 30

    url = f"/api/v1/streams/{cabinet.stream.pk}/training-runs/"
    api = cabinet.site.api()
    for name, status in (("bronze", 201), ("Tin", 400)):
        sent = {"quantity": "copper", "material": name}
        assert api.post(url, sent, content_type="application/json").status_code == status
    assert TrainingRun.objects.latest("pk").material == bronze


def test_another_materials_images_are_no_change(cabinet):
    cabinet.sample(12)
    cabinet.train()
    cabinet.add_batch("Bronze", 1)
    cabinet.sample(12, lamp=0.75, at=MONDAY + timedelta(1))
    assert not Alert.objects.exists()


def test_one_long_batch_is_validated_day_by_day(cabinet):
    cabinet.add_batch("", 0, days=None)
    for day in range(4):
        cabinet.sample(3, at=MONDAY + timedelta(day))
    cabinet.review()
    assert len(set(cabinet.live.training_samples.values_list("captured_at__date", "fold"))) == 4
