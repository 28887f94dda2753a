import django.db.models.deletion
from django.db import migrations, models

import beltlab.quick_json


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("lab", "0001_initial"),
        ("registry", "0001_initial"),
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Comparison",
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
                ("captured_at", models.DateTimeField()),
                ("frames", models.PositiveIntegerField()),
                (
                    "out_of_fold",
                    models.BooleanField(
                        default=False,
                        help_text="The version learnt from this sample, so a twin that did not answers.",
                    ),
                ),
                (
                    "archived",
                    models.BooleanField(default=False, help_text="Old photos raise no alerts."),
                ),
                ("sieves_mm", models.JSONField(decoder=beltlab.quick_json.QuickDecoder, null=True)),
                ("lab", models.JSONField(decoder=beltlab.quick_json.QuickDecoder)),
                ("estimate", models.JSONField(decoder=beltlab.quick_json.QuickDecoder, null=True)),
                ("interval", models.JSONField(decoder=beltlab.quick_json.QuickDecoder, null=True)),
                ("inferred", models.JSONField(null=True)),
                (
                    "difference",
                    models.FloatField(
                        help_text="Camera minus lab; for a curve, the mean.", null=True
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="Why there is no estimate.")),
                (
                    "material",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="streams.material",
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
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="lab.sample",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="streams.stream",
                    ),
                ),
                (
                    "tested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="lab.lab"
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
                        name="quality_com_stream__e1407e_idx",
                    ),
                    models.Index(
                        fields=["quantity", "captured_at"], name="quality_com_quantit_e76782_idx"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("sample", "stream", "quantity"), name="same_comparison"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Standing",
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
                ("samples", models.PositiveIntegerField(default=0)),
                ("trust", models.CharField(default="untrained", max_length=12)),
                (
                    "checked",
                    models.PositiveIntegerField(
                        default=0, help_text="Recent samples with an interval."
                    ),
                ),
                ("checked_at", models.DateTimeField(null=True)),
                (
                    "changed",
                    models.CharField(
                        blank=True, help_text="In the set-up, since training.", max_length=12
                    ),
                ),
                (
                    "agreement",
                    models.JSONField(
                        help_text="Of the recent samples, on the worst sieve.", null=True
                    ),
                ),
                ("drifting", models.BooleanField(default=False)),
                (
                    "odd_trait",
                    models.CharField(blank=True, help_text="Of the recent images.", max_length=40),
                ),
                ("health", models.CharField(default="none", max_length=10)),
                (
                    "usual_wait",
                    models.DurationField(help_text="Between the frames of a live belt.", null=True),
                ),
                ("verdict", models.JSONField(help_text="On the batch's latest frames.", null=True)),
                (
                    "news_since",
                    models.DateTimeField(
                        help_text="Comparisons that training has not seen.", null=True
                    ),
                ),
                ("news_until", models.DateTimeField(null=True)),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="streams.batch",
                    ),
                ),
                (
                    "live",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="registry.modelversion",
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standings",
                        to="streams.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(fields=("stream", "quantity"), name="same_standing")
                ],
            },
        ),
    ]
