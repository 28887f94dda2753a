"""The alert on a batch that has ended out of limits."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from beltlab.frames.models import Archive, Frame
from beltlab.pipeline.timetable import ask_for_verdicts
from beltlab.products.batch_alerts import end_old_alerts
from beltlab.products.batches import end_batch
from beltlab.quality.models import BatchVerdict
from tests.plants import drain
from tests.platform.foundry import (
    OUT,
    Foundry,
    limit_alerts,
    verdict_everywhere,
)


@pytest.fixture
def foundry(site):
    return Foundry(site)


def test_a_melt_whose_successor_starts_at_once_alerts_once(site, foundry):
    batch = foundry.start("First")
    foundry.photo(84.0)
    foundry.start("Second")
    drain()
    assert limit_alerts().get().path == f"/batches/{batch.pk}/"

    foundry.photo(84.1, at=batch.starts_at)
    drain()
    assert verdict_everywhere(site, batch) == OUT
    assert limit_alerts().get().ended_at is None

    limit_alerts().update(started_at=timezone.now() - timedelta(days=2))
    end_old_alerts()
    foundry.photo(84.2, at=batch.starts_at)
    drain()
    assert limit_alerts().get().ended_at


def test_late_frames_alert_but_an_archive_and_an_upgrade_do_not(site, foundry):
    late = foundry.start("Late")
    archived = foundry.start("Archived")
    end_batch(archived, "the test")
    drain()
    frame = foundry.photo(84.0, at=archived.starts_at)
    Frame.objects.filter(pk=frame.pk).update(archive=Archive.objects.create(stream=foundry.stream))
    drain()
    assert verdict_everywhere(site, archived) == OUT
    assert not limit_alerts().exists()

    foundry.photo(84.1, at=late.starts_at)
    drain()
    assert limit_alerts().get().path == f"/batches/{late.pk}/"

    limit_alerts().update(ended_at=timezone.now())
    BatchVerdict.objects.all().delete()
    migration = import_module("beltlab.quality.migrations.0006_old_batches_are_no_news")
    migration.mark_as_told(apps, None)
    assert verdict_everywhere(site, late) == OUT
    ask_for_verdicts()
    drain()
    assert BatchVerdict.objects.get(batch=late).verdict.outcome == "out"
    assert limit_alerts().count() == 1
