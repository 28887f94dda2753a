import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "against_lab",
                    models.CharField(
                        blank=True,
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        help_text="Empty for the period's output.",
                        max_length=10,
                    ),
                ),
                (
                    "every",
                    models.CharField(
                        choices=[
                            ("day", "Every day"),
                            ("week", "Every Monday"),
                            ("month", "On the first of each month"),
                        ],
                        max_length=5,
                    ),
                ),
                ("recipients", models.JSONField(default=list)),
                ("made_by", models.CharField(max_length=255)),
                ("due_at", models.DateTimeField(db_index=True)),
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
                    "plant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.plant",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=400)),
                ("subtitle", models.TextField()),
                ("issued_by", models.CharField(max_length=255)),
                ("issued_at", models.DateTimeField()),
                ("pdf", models.FileField(max_length=255, upload_to="")),
                ("workbook", models.FileField(max_length=255, upload_to="")),
                (
                    "unmailed",
                    models.JSONField(help_text="The addresses that still wait for it.", null=True),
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
                    "plant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.plant",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        condition=models.Q(("unmailed__isnull", False)),
                        fields=["issued_at"],
                        name="unmailed",
                    )
                ],
            },
        ),
    ]
