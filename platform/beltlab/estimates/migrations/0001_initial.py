import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models

import beltlab.quick_json


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("frames", "0001_initial"),
        ("registry", "0001_initial"),
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StaleMinute",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("starts_at", models.DateTimeField()),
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stale_minutes",
                        to="streams.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Estimate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("captured_at", models.DateTimeField()),
                (
                    "quantity",
                    models.CharField(
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        max_length=10,
                    ),
                ),
                ("of_record", models.BooleanField()),
                ("refused", models.BooleanField()),
                (
                    "answer",
                    models.JSONField(
                        decoder=beltlab.quick_json.QuickDecoder,
                        help_text="As `beltlab estimate --json` prints it.",
                    ),
                ),
                (
                    "frame",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="estimates",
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
                    "setup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="streams.setupversion",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="estimates",
                        to="streams.stream",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="registry.modelversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        fields=["stream", "quantity", "captured_at"],
                        name="estimates_e_stream__8b31d4_idx",
                    ),
                    models.Index(fields=["stream", "id"], name="estimates_e_stream__135137_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("frame"),
                        models.F("quantity"),
                        django.db.models.functions.comparison.Coalesce(
                            "version", 0, output_field=models.BigIntegerField()
                        ),
                        models.F("setup"),
                        name="same_estimate",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("of_record", True)),
                        fields=("frame", "quantity"),
                        name="of_record",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="FrameFeatures",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "quantity",
                    models.CharField(
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        max_length=10,
                    ),
                ),
                ("extractor", models.PositiveSmallIntegerField()),
                ("data", models.BinaryField()),
                ("refusal", models.TextField(blank=True, help_text="Why there is no data.")),
                (
                    "frame",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="features",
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
                    "setup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="streams.setupversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("frame", "quantity", "setup", "extractor"), name="same_features"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "quantity",
                    models.CharField(
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        max_length=10,
                    ),
                ),
                (
                    "span",
                    models.CharField(
                        choices=[
                            ("minute", "Minute"),
                            ("hour", "Hour"),
                            ("shift", "Shift"),
                            ("day", "Day"),
                            ("week", "Week"),
                            ("batch", "Batch"),
                        ],
                        max_length=10,
                    ),
                ),
                ("starts_at", models.DateTimeField()),
                (
                    "ends_at",
                    models.DateTimeField(help_text="Empty for a batch that is running.", null=True),
                ),
                ("tally", models.BinaryField()),
                ("summary", models.JSONField(decoder=beltlab.quick_json.QuickDecoder)),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rollups",
                        to="streams.batch",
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
                        related_name="rollups",
                        to="streams.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("stream", "quantity", "span", "starts_at"), name="same_rollup"
                    )
                ],
            },
        ),
    ]
