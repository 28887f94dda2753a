from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0004_teaching"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="network",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="pretrained",
            field=models.BooleanField(default=False),
        ),
    ]
