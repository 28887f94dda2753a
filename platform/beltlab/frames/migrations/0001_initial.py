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
                    "stated_at",
                    models.DateTimeField(
                        help_text="The same by the sender's clock, not corrected."
                    ),
                ),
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
                (
                    "size_bytes",
                    models.PositiveIntegerField(help_text="Of the original, stored or not."),
                ),
                (
                    "image_gone",
                    models.BooleanField(default=False, help_text="No agent has the image either."),
                ),
                (
                    "trouble",
                    models.CharField(blank=True, help_text="With the camera.", max_length=10),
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
            },
        ),
        migrations.CreateModel(
            name="CameraLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent_seen_at", models.DateTimeField(null=True)),
                ("agent_report", models.JSONField(default=dict)),
                (
                    "watched_until",
                    models.DateTimeField(help_text="Until then, workers draw outlines.", null=True),
                ),
                ("picture", models.BinaryField(default=b"")),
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
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="link",
                        to="streams.stream",
                    ),
                ),
                (
                    "picture_of",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="frames.frame",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(fields=["sha256"], name="frames_fram_sha256_930f65_idx"),
        ),
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(
                fields=["stream", "captured_at"], name="frames_fram_stream__8b9d81_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(
                condition=models.Q(("image", ""), _negated=True),
                fields=["stream", "captured_at"],
                name="stored_images",
            ),
        ),
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(
                condition=models.Q(("image", ""), ("image_gone", False), ("pinned", True)),
                fields=["stream"],
                name="wanted_images",
            ),
        ),
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(
                condition=models.Q(("sample_code", ""), _negated=True),
                fields=["stream"],
                name="coded_frames",
            ),
        ),
        migrations.AddConstraint(
            model_name="frame",
            constraint=models.UniqueConstraint(
                fields=("stream", "stated_at", "sha256"), name="same_frame"
            ),
        ),
    ]
