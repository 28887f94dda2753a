import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0001_initial"),
        ("frames", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="alert",
            name="frame",
            field=models.ForeignKey(
                help_text="Its photo.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="frames.frame",
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="kind",
            field=models.CharField(
                choices=[
                    ("limits", "Out of limits"),
                    ("lump", "Lump above the largest size"),
                    ("drift", "Drift against the lab"),
                    ("images", "Images have changed"),
                    ("silent", "Silent camera"),
                    ("storage", "Storage is filling"),
                ],
                max_length=10,
            ),
        ),
    ]
