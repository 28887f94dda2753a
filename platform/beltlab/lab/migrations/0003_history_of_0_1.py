"""Say of what Beltlab 0.1 stored who undid each import, and where a sample's details came from."""

from collections import defaultdict
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import QuerySet

BUTTON_WITHIN_S = 2.0


def _rows(apps: Apps, model_name: str) -> QuerySet[Any]:
    return QuerySet(apps.get_model("lab", model_name))


def mark_undoing_results(apps: Apps, schema_editor: Any) -> None:
    """An undo replaced each of its import's latest results, so nothing else did so afterwards."""
    imports = _rows(apps, "LabImport")
    results = _rows(apps, "LabResult")
    for source in imports.exclude(undone_at=None):
        undoing = results.filter(replaces__source=source, created_at__gte=source.undone_at)
        first = undoing.first()
        if first:
            imports.filter(pk=source.pk).update(
                undone_by=first.entered_by, undo_reason=first.reason
            )
            undoing.update(undoes=source)


def submit_details(apps: Apps, schema_editor: Any) -> None:
    """They are a file's if only that file has touched the sample. Any others stay for good."""
    results = _rows(apps, "LabResult").filter(undoes=None)
    source_ids = defaultdict(set)
    for sample_id, source_id in results.values_list("sample", "source").iterator():
        source_ids[sample_id].add(source_id)
    changes = _rows(apps, "SampleChange")
    repurposed = changes.filter(what__startswith="Its purpose")
    repurposed_ids = set(repurposed.values_list("sample", flat=True))

    by_sender: dict[tuple[int, int, int | None], dict[int, Any]] = defaultdict(dict)
    for sample in _rows(apps, "Sample").iterator():
        is_repurposed = sample.pk in repurposed_ids
        statements = _statements_of(sample, is_repurposed)
        if not statements:
            continue
        source_id = None
        is_by_person = is_repurposed or sample.time_within_s == BUTTON_WITHIN_S
        if len(source_ids[sample.pk]) == 1 and not is_by_person:
            (source_id,) = source_ids[sample.pk]
        by_sender[sample.organisation_id, sample.plant_id, source_id][sample.pk] = statements

    for (organisation_id, plant_id, source_id), by_sample in by_sender.items():
        _rows(apps, "Submission").create(
            organisation_id=organisation_id,
            plant_id=plant_id,
            source_id=source_id,
            statements=by_sample,
        )


def _statements_of(sample: Any, is_repurposed: bool) -> list[dict[str, Any]]:
    statement = {}
    if sample.sampled_on:
        statement["day"] = sample.sampled_on.isoformat()
    if sample.sampled_at:
        statement["time"] = {
            "at": sample.sampled_at.isoformat(),
            "until": sample.sampled_until.isoformat() if sample.sampled_until else None,
            "within_s": sample.time_within_s,
        }
        statement["belt_id"] = None if sample.by_hand else sample.stream_id
    if is_repurposed:
        # So that a log which still calls it a check standard does not make it one again.
        return [{"purpose": "check-standard"}, statement | {"purpose": sample.purpose}]
    if sample.purpose != "routine":
        statement["purpose"] = sample.purpose
    return [statement] if statement else []


class Migration(migrations.Migration):
    dependencies = [("lab", "0002_submissions")]

    operations = [
        migrations.RunPython(mark_undoing_results, migrations.RunPython.noop),
        migrations.RunPython(submit_details, migrations.RunPython.noop),
    ]
