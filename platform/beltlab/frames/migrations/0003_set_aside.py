import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("frames", "0002_image_size"),
        ("streams", "0003_quantity_choices"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="frame",
            options={"base_manager_name": "including_set_aside"},
        ),
        migrations.AlterModelManagers(
            name="frame",
            managers=[
                ("objects", django.db.models.manager.Manager()),
                ("including_set_aside", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name="frame",
            name="set_aside_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="frame",
            name="set_aside_by",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="frame",
            name="set_aside_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(
                condition=models.Q(("set_aside_at__isnull", False)),
                fields=["stream", "captured_at"],
                name="set_aside_frames",
            ),
        ),
    ]
