import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("lab", "0001_initial"),
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "quantity",
                    models.CharField(
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        max_length=10,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("recipe", models.CharField(max_length=20)),
                ("summary", models.CharField(max_length=255)),
                ("file", models.FileField(blank=True, max_length=255, upload_to="")),
                (
                    "folds_file",
                    models.FileField(
                        blank=True,
                        help_text="For each fold, the model that did not see it.",
                        max_length=255,
                        upload_to="",
                    ),
                ),
                ("report", models.FileField(blank=True, max_length=255, upload_to="")),
                ("figures", models.JSONField(default=dict)),
                ("seed", models.PositiveIntegerField(default=0)),
                ("libraries", models.JSONField(default=dict)),
                (
                    "is_foreign",
                    models.BooleanField(
                        default=False,
                        help_text="It learnt from a file, so nobody knows from which samples.",
                    ),
                ),
                (
                    "learnt_until",
                    models.DateTimeField(help_text="It saw nothing later than this.", null=True),
                ),
                (
                    "view",
                    models.JSONField(
                        default=dict, help_text="The set-up that it was calibrated under."
                    ),
                ),
                (
                    "look",
                    models.JSONField(default=dict, help_text="Of the images that it learnt from."),
                ),
                (
                    "material",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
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
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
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
            name="Lesson",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("captured_at", models.DateTimeField()),
                ("photos", models.JSONField(help_text="The start of each frame's hash.")),
                (
                    "fold",
                    models.PositiveSmallIntegerField(
                        help_text="Empty for a sister's sample.", null=True
                    ),
                ),
                (
                    "held_out",
                    models.JSONField(
                        help_text="[lab, estimate] for each sieve, out of fold.", null=True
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
                    "result",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lessons",
                        to="lab.labresult",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="streams.stream",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lessons",
                        to="registry.modelversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Deployment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "quantity",
                    models.CharField(
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        max_length=10,
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("live", "Live"), ("challenger", "Challenger")], max_length=10
                    ),
                ),
                ("starts_at", models.DateTimeField()),
                ("deployed_by", models.CharField(max_length=255)),
                ("rolls_back", models.BooleanField(default=False)),
                (
                    "evidence",
                    models.TextField(blank=True, help_text="What the gate said at the time."),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "material",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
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
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deployments",
                        to="streams.stream",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deployments",
                        to="registry.modelversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                fields=("stream", "quantity", "number"), name="version_number"
            ),
        ),
    ]
