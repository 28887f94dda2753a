import django.db.models.deletion
from django.db import migrations, models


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
                ("sieves_mm", models.JSONField(null=True)),
                ("lab", models.JSONField()),
                ("estimate", models.JSONField(null=True)),
                ("interval", models.JSONField(null=True)),
                ("inferred", models.JSONField(null=True)),
                ("reason", models.TextField(blank=True, help_text="Why there is no estimate.")),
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
                "constraints": [
                    models.UniqueConstraint(
                        fields=("sample", "stream", "quantity"), name="same_comparison"
                    )
                ],
            },
        ),
    ]
