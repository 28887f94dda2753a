from typing import Any

from django.db import migrations, models


def mark_as_told(apps: Any, schema_editor: Any) -> None:
    """Keep the first verdict on each batch that has already ended from raising an alert."""
    batches = models.QuerySet[Any](apps.get_model("streams", "Batch")).exclude(product=None)
    stored = apps.get_model("quality", "BatchVerdict")
    ended = batches.exclude(ends_at=None).values_list("pk", "organisation")
    rows = [
        stored(batch_id=batch_id, organisation_id=organisation_id, is_told=True)
        for batch_id, organisation_id in ended
    ]
    models.QuerySet[Any](stored).bulk_create(rows, 2000)


class Migration(migrations.Migration):
    dependencies = [("quality", "0005_batch_verdicts")]

    operations = [migrations.RunPython(mark_as_told, migrations.RunPython.noop)]
