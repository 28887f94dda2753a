import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Material",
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
            name="Product",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "quantity",
                    models.CharField(
                        choices=[("mass", "Mass"), ("psd", "Particle size"), ("copper", "Copper")],
                        max_length=10,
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
                "ordering": ["name"],
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="ProductVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("number", models.PositiveIntegerField()),
                (
                    "bands",
                    models.JSONField(
                        help_text="[sieve in mm, or null for copper; at least; at most]."
                    ),
                ),
                ("source", models.CharField(blank=True, max_length=255)),
                ("written_by", models.CharField(max_length=255)),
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
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="streams.product",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Shift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("starts", models.TimeField()),
                ("ends", models.TimeField()),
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
                        related_name="shifts",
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
            name="Stream",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("belt", "Belt: a sample's frames show different material, and add up"),
                            (
                                "bench",
                                "Bench: a sample's frames show the same material, and are averaged",
                            ),
                            ("cabinet", "Light cabinet: cut faces under a fixed lamp"),
                        ],
                        default="belt",
                        max_length=10,
                    ),
                ),
                ("quantities", models.JSONField(default=list)),
                (
                    "mass_basis",
                    models.CharField(
                        choices=[("wet", "Wet, as it lies on the belt"), ("dry", "Dry")],
                        default="wet",
                        max_length=3,
                    ),
                ),
                (
                    "keep_days",
                    models.PositiveIntegerField(blank=True, help_text="Of images.", null=True),
                ),
                ("keep_gb", models.FloatField(blank=True, null=True)),
                (
                    "turnaround_days",
                    models.PositiveIntegerField(
                        default=14,
                        help_text="The lab may yet claim a frame of this age, so its image stays.",
                    ),
                ),
                (
                    "trains_itself",
                    models.BooleanField(
                        default=True,
                        help_text="New lab results train a new model.",
                        verbose_name="train by itself",
                    ),
                ),
                (
                    "promotes_itself",
                    models.BooleanField(
                        default=False,
                        help_text="A challenger goes live once it has won in shadow.",
                        verbose_name="promote by itself",
                    ),
                ),
                ("stored_bytes", models.BigIntegerField(default=0, editable=False)),
                (
                    "material",
                    models.ForeignKey(
                        blank=True,
                        help_text="Outside any batch.",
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
                    "plant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="streams",
                        to="accounts.plant",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="SetupVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "valid_from",
                    models.DateTimeField(help_text="Empty for the stream's whole past.", null=True),
                ),
                ("valid_until", models.DateTimeField(blank=True, null=True)),
                (
                    "mm_per_px",
                    models.FloatField(blank=True, help_text="Across the belt.", null=True),
                ),
                ("mm_per_px_along", models.FloatField(blank=True, null=True)),
                ("roi", models.JSONField(blank=True, null=True)),
                ("card", models.JSONField(blank=True, null=True)),
                ("sieves_mm", models.JSONField(blank=True, null=True)),
                (
                    "belt_speed_m_s",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                (
                    "travel_time_s",
                    models.FloatField(
                        blank=True,
                        help_text="From the camera to the sampling point.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "sample_duration_s",
                    models.FloatField(
                        blank=True,
                        help_text="How long taking a sample lasts.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                ("dark", models.FileField(blank=True, max_length=255, upload_to="")),
                ("flat", models.FileField(blank=True, max_length=255, upload_to="")),
                ("outline_weights", models.FileField(blank=True, max_length=255, upload_to="")),
                ("particle_model", models.FileField(blank=True, max_length=255, upload_to="")),
                ("sam", models.BooleanField(default=False)),
                (
                    "camera_name",
                    models.CharField(blank=True, help_text="With its lens.", max_length=100),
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
                        related_name="setups",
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
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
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
                    "material",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="streams.material",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        help_text="As it stood when the batch started.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="streams.productversion",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="streams.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "base_manager_name": "objects",
            },
        ),
        migrations.AddConstraint(
            model_name="material",
            constraint=models.UniqueConstraint(
                fields=("organisation", "name"), name="material_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="product",
            constraint=models.UniqueConstraint(
                fields=("organisation", "name"), name="product_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="productversion",
            constraint=models.UniqueConstraint(fields=("product", "number"), name="limits_number"),
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.UniqueConstraint(fields=("plant", "name"), name="stream_name"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                fields=["stream", "starts_at"], name="streams_bat_stream__2554f2_idx"
            ),
        ),
    ]
