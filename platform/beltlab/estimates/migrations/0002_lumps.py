import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("alerts", "0002_lumps"),
        ("estimates", "0001_initial"),
        ("frames", "0001_initial"),
        ("streams", "0002_largest_size"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lump",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("size_mm", models.FloatField()),
                ("limit_mm", models.FloatField()),
                ("found_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "is_late",
                    models.BooleanField(help_text="It had left the belt when it was found."),
                ),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lumps",
                        to="alerts.alert",
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lumps",
                        to="streams.batch",
                    ),
                ),
                (
                    "frame",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lump",
                        to="frames.frame",
                    ),
                ),
                (
                    "organisation",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.organisation",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lumps",
                        to="streams.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        fields=["stream", "found_at"], name="estimates_l_stream__c0f948_idx"
                    )
                ],
            },
        ),
    ]
