import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="WorkerPulse",
            fields=[
                (
                    "queue",
                    models.CharField(
                        choices=[("cpu", "Cpu"), ("gpu", "Gpu"), ("train", "Train")],
                        max_length=10,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                (
                    "subject_id",
                    models.BigIntegerField(help_text="The row to work on; the kind says of what."),
                ),
                (
                    "queue",
                    models.CharField(
                        choices=[("cpu", "Cpu"), ("gpu", "Gpu"), ("train", "Train")], max_length=10
                    ),
                ),
                (
                    "lane",
                    models.BigIntegerField(
                        default=0, help_text="A tenant's lanes, its streams, take turns."
                    ),
                ),
                ("priority", models.SmallIntegerField(help_text="The lowest goes first.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="Queued: when it may start. Running: when its lease ends. Else: when it ended.",
                    ),
                ),
                ("attempts", models.SmallIntegerField(default=0)),
                ("claim", models.UUIDField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "organisation",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.organisation",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        fields=["state", "priority", "organisation", "lane", "id"],
                        name="jobs_job_state_ee30cc_idx",
                    ),
                    models.Index(
                        fields=["state", "organisation", "priority"],
                        name="jobs_job_state_f960ed_idx",
                    ),
                    models.Index(fields=["lane", "state", "kind"], name="jobs_job_lane_f6abf2_idx"),
                    models.Index(fields=["state", "due_at"], name="jobs_job_state_1b876f_idx"),
                ],
            },
        ),
    ]
