import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Archive",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("folder", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("undone_at", models.DateTimeField(null=True)),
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
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="streams.setupversion",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="archives",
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
            name="Frame",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("captured_at", models.DateTimeField()),
                (
                    "time_source",
                    models.CharField(
                        choices=[
                            ("sender", "stated by the sender"),
                            ("name", "from the file's name"),
                            ("exif", "from the image's EXIF data"),
                            ("modified", "when the file was last written"),
                            ("day", "only the day is known"),
                            ("upload", "the time of upload"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "clock_correction_s",
                    models.FloatField(default=0, help_text="Already part of the capture time."),
                ),
                ("received_at", models.DateTimeField(auto_now_add=True)),
                ("sha256", models.CharField(max_length=64)),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Of the file that was sent.", max_length=255
                    ),
                ),
                (
                    "image",
                    models.FileField(
                        blank=True,
                        help_text="The original bytes, if kept.",
                        max_length=255,
                        upload_to="",
                    ),
                ),
                ("belt_speed_m_s", models.FloatField(blank=True, null=True)),
                ("belt_running", models.BooleanField(blank=True, null=True)),
                ("sample_code", models.CharField(blank=True, max_length=100)),
                (
                    "pinned",
                    models.BooleanField(
                        default=False, help_text="Part of a sample: never to be removed."
                    ),
                ),
                (
                    "archive",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="frames",
                        to="frames.archive",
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
                        related_name="frames",
                        to="streams.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(fields=["sha256"], name="frames_fram_sha256_930f65_idx"),
                    models.Index(
                        condition=models.Q(("sample_code", ""), _negated=True),
                        fields=["stream"],
                        name="coded_frames",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("stream", "captured_at", "sha256"), name="same_frame"
                    )
                ],
            },
        ),
    ]
