from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

WELL_AHEAD = timedelta(minutes=10)
REASON = "It is dated later than it arrived: its clock was wrong."


def _rows(apps: Any, app: str, model: str) -> models.QuerySet[Any]:
    return models.QuerySet[Any](apps.get_model(app, model))


def _enqueue(apps: Any, kind: str, priority: int, subjects: models.QuerySet[Any]) -> None:
    jobs = _rows(apps, "jobs", "Job")
    new_jobs = [
        jobs.model(organisation_id=tenant, kind=kind, subject_id=pk, queue="cpu", priority=priority)
        for tenant, pk in subjects.values_list("organisation", "pk")
    ]
    jobs.bulk_create(new_jobs, batch_size=2000)


def set_aside_frames_dated_ahead(apps: Any, schema_editor: Any) -> None:
    """Set aside what came from the future. A job then withdraws it from roll-ups and samples."""
    # A photo of which only the day is known has the time of noon.
    is_of_its_day = Q(time_source="day", captured_at__lte=F("received_at") + timedelta(hours=12))
    frames = _rows(apps, "frames", "Frame").filter(set_aside_at=None).exclude(is_of_its_day)
    ahead = frames.filter(captured_at__gt=F("received_at") + WELL_AHEAD)
    # Only those that still are: a clock that was always ahead must not cost a plant its history.
    ahead = ahead.filter(captured_at__gt=timezone.now())

    counts = ahead.values_list("organisation", "stream__plant", "stream__name")
    for tenant, plant_id, stream, count in counts.annotate(models.Count("pk")):
        what = f"Set aside the frames of {stream} that are dated later than they arrived: {count}."
        entries = _rows(apps, "accounts", "AuditEntry")
        entries.create(organisation_id=tenant, plant_id=plant_id, who="Beltlab", what=what)
    _enqueue(apps, "withdraw", 3, ahead)
    _rows(apps, "estimates", "Estimate").filter(frame__in=ahead).update(of_record=False)
    ahead.update(set_aside_at=timezone.now(), set_aside_by="Beltlab", set_aside_reason=REASON)


def catch_up_with_corrections(apps: Any, schema_editor: Any) -> None:
    """Revisit the streams on which a corrected set-up passed over frames without images."""
    later_corrections = _rows(apps, "streams", "SetupVersion").filter(
        stream=OuterRef("stream"), valid_from=None, pk__gt=OuterRef("setup")
    )
    imageless = _rows(apps, "estimates", "Estimate").filter(of_record=True, frame__image="")
    passed_over = imageless.filter(Exists(later_corrections), stream=OuterRef("pk"))
    streams = _rows(apps, "streams", "Stream").filter(Exists(passed_over))
    _enqueue(apps, "catch up", 8, streams)
    _enqueue(apps, "match again", 8, streams)


class Migration(migrations.Migration):
    dependencies = [
        ("estimates", "0004_quantity_choices"),
        ("frames", "0003_set_aside"),
        ("jobs", "0002_revision"),
    ]

    operations = [
        migrations.RunPython(set_aside_frames_dated_ahead, migrations.RunPython.noop),
        migrations.RunPython(catch_up_with_corrections, migrations.RunPython.noop),
    ]
