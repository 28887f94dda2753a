import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("frames", "0001_initial"),
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lab",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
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
            name="LabDraft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lab", models.CharField(blank=True, max_length=100)),
                ("name", models.CharField(max_length=255)),
                ("data", models.BinaryField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
            name="LabImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=255)),
                ("sha256", models.CharField(max_length=64)),
                ("file", models.FileField(max_length=255, upload_to="")),
                ("sent_by", models.CharField(max_length=255)),
                ("added", models.PositiveIntegerField()),
                ("already_known", models.PositiveIntegerField()),
                (
                    "notes",
                    models.JSONField(
                        default=list, help_text="How it was read, where it did not say."
                    ),
                ),
                (
                    "left_out",
                    models.JSONField(
                        default=list, help_text="The problems that the sender let pass."
                    ),
                ),
                ("flagged", models.JSONField(default=list, help_text="Its invalid tests.")),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "archive",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lab_imports",
                        to="frames.archive",
                    ),
                ),
                (
                    "lab",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="lab.lab"),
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lab_imports",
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
            name="LabProfile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "headings",
                    models.JSONField(
                        help_text="A file has this layout if it has all of these texts."
                    ),
                ),
                ("answers", models.JSONField()),
                ("learnt_from", models.CharField(max_length=255)),
                (
                    "lab",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="lab.lab"),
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lab_profiles",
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
            name="Sample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=100)),
                (
                    "sampled_on",
                    models.DateField(help_text="Empty until a frame or the lab tells.", null=True),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("routine", "Routine"),
                            ("prompted", "Prompted"),
                            ("check-standard", "Check Standard"),
                        ],
                        default="routine",
                        max_length=20,
                    ),
                ),
                ("sampled_at", models.DateTimeField(help_text="At the sampling point.", null=True)),
                ("sampled_until", models.DateTimeField(help_text="Of a scale's total.", null=True)),
                (
                    "time_within_s",
                    models.FloatField(default=0, help_text="How exactly that time is known."),
                ),
                (
                    "starts_at",
                    models.DateTimeField(help_text="When the camera first saw it.", null=True),
                ),
                ("ends_at", models.DateTimeField(null=True)),
                (
                    "by_hand",
                    models.BooleanField(default=False, help_text="Someone chose its frames."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                        related_name="samples",
                        to="accounts.plant",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        help_text="Of the time window.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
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
            name="LabResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("scale", "Scale"), ("sieve", "Sieve"), ("spectro", "Spectro")],
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("valid", "Valid"),
                            ("invalid", "Invalid"),
                            ("retracted", "Retracted"),
                        ],
                        default="valid",
                        max_length=10,
                    ),
                ),
                ("mass_g", models.FloatField(null=True)),
                (
                    "basis",
                    models.CharField(
                        blank=True,
                        choices=[("wet", "Wet, as it lies on the belt"), ("dry", "Dry")],
                        help_text="If stated.",
                        max_length=3,
                    ),
                ),
                ("moisture_pct", models.FloatField(help_text="Of the wet mass.", null=True)),
                ("sieves_mm", models.JSONField(null=True)),
                ("passing_pct", models.JSONField(null=True)),
                ("elements_pct", models.JSONField(default=dict, help_text='Such as {"Cu": 58.1}.')),
                (
                    "below_pct",
                    models.JSONField(
                        default=dict, help_text="The limits that elements were below."
                    ),
                ),
                (
                    "workings",
                    models.JSONField(
                        default=dict, help_text="The burns or masses that it came from."
                    ),
                ),
                ("invalid", models.TextField(blank=True, help_text="Why the test does not count.")),
                (
                    "entry_key",
                    models.UUIDField(
                        help_text="A double click enters once.", null=True, unique=True
                    ),
                ),
                ("entered_by", models.CharField(max_length=255)),
                ("reason", models.TextField(blank=True)),
                (
                    "lab",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="lab.lab"),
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
                    "replaces",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replaced_by",
                        to="lab.labresult",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="results",
                        to="lab.labimport",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="results",
                        to="lab.sample",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="SampleChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("what", models.TextField()),
                ("changed_by", models.CharField(max_length=255)),
                ("reason", models.TextField()),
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
                        related_name="changes",
                        to="lab.sample",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="SampleFrame",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "frame",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="link",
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
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="lab.sample",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddConstraint(
            model_name="lab",
            constraint=models.UniqueConstraint(fields=("organisation", "name"), name="lab_name"),
        ),
        migrations.AddIndex(
            model_name="labimport",
            index=models.Index(fields=["plant", "sha256"], name="lab_labimpo_plant_i_29fd32_idx"),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(fields=["plant", "code"], name="lab_sample_plant_i_600332_idx"),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(fields=["stream", "ends_at"], name="lab_sample_stream__75cefa_idx"),
        ),
    ]
