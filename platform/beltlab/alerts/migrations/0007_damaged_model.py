from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0006_languages"),
    ]

    operations = [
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
                    ("camera", "Bad picture"),
                    ("storage", "Storage is filling"),
                    ("outlines", "Better outlines"),
                    ("model", "Damaged model"),
                ],
                max_length=10,
            ),
        ),
    ]
