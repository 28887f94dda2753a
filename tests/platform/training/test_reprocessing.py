"""A version's estimates for frames of the past."""

from datetime import timedelta

from django.utils import timezone

from beltlab.estimates.models import Estimate, Rollup
from beltlab.training.reprocessing import start_reprocessing
from tests.plants import MONDAY, drain


def test_reprocessing_puts_new_estimates_beside_those_of_record(shifted, monkeypatch):
    monkeypatch.setattr("beltlab.training.reprocessing.AT_A_TIME", 5)
    version = shifted.train()
    of_record_before = list(Estimate.objects.filter(of_record=True).values())
    rollups_before = list(Rollup.objects.values())
    start_reprocessing(version, (MONDAY + timedelta(1), timezone.now()), "the test")
    drain()
    assert list(Estimate.objects.filter(of_record=True).values()) == of_record_before
    assert list(Rollup.objects.values()) == rollups_before
    response = shifted.site.api().get(f"/api/v1/estimates/?model_version={version.pk}")
    beside = response.json()["results"]
    assert [estimate["of_record"] for estimate in beside] == [False] * 12
