import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("registry", "0001_initial"),
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Replay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "rounds",
                    models.JSONField(help_text="Each sample's code, and the two errors on it."),
                ),
                (
                    "challenger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replays",
                        to="registry.modelversion",
                    ),
                ),
                (
                    "live",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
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
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Reprocessing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("started_by", models.CharField(max_length=255)),
                ("reached", models.DateTimeField(help_text="The frames before this are done.")),
                ("frames", models.PositiveIntegerField(default=0)),
                ("failed", models.BooleanField(default=False)),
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
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reprocessings",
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
            name="TrainingRun",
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
                        choices=[
                            ("mass", "Mass"),
                            ("psd", "Particle size"),
                            ("copper", "Copper"),
                            ("particles", "Single particles"),
                            ("segmenter", "Outlines"),
                        ],
                        max_length=10,
                        verbose_name="what to learn",
                    ),
                ),
                (
                    "recipe",
                    models.CharField(
                        choices=[
                            ("auto", "auto: the best we have"),
                            ("paper", "paper: the published method"),
                        ],
                        default="auto",
                        max_length=20,
                    ),
                ),
                ("since", models.DateField(blank=True, null=True, verbose_name="samples from")),
                (
                    "until",
                    models.DateField(blank=True, null=True, verbose_name="up to and including"),
                ),
                (
                    "left_out",
                    models.JSONField(blank=True, default=list, help_text="The ids of samples."),
                ),
                (
                    "upload",
                    models.FileField(
                        blank=True,
                        help_text="A zip of images with a labels file or, for outlines, label images or COCO.",
                        max_length=255,
                        upload_to="",
                    ),
                ),
                ("seed", models.PositiveIntegerField(default=0)),
                (
                    "steps",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="For outlines. Empty for 500.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                (
                    "augment",
                    models.BooleanField(
                        default=False, help_text="For the paper's particles: tenfold."
                    ),
                ),
                (
                    "grid_search",
                    models.BooleanField(
                        default=False, help_text="For the paper's particles: 120 trainings."
                    ),
                ),
                ("started_by", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "offered",
                    models.PositiveIntegerField(
                        default=0, help_text="The samples that the stream had."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                ("progress_pct", models.PositiveSmallIntegerField(default=0)),
                ("log", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                (
                    "output",
                    models.FileField(
                        blank=True,
                        help_text="Of outlines or particles.",
                        max_length=255,
                        upload_to="",
                    ),
                ),
                ("report", models.FileField(blank=True, max_length=255, upload_to="")),
                (
                    "material",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty for the one on the stream now.",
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
                    "sisters",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Other streams, whose samples serve as a prior.",
                        related_name="+",
                        to="streams.stream",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="training_runs",
                        to="streams.stream",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="run",
                        to="registry.modelversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
    ]
