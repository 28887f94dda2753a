from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="trainingrun",
            name="keeps_outliner",
            field=models.BooleanField(
                default=False,
                help_text="For particle size: stay on its network and weights, even if there are newer.",
                verbose_name="keep the live model's outlines",
            ),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="outliner",
            field=models.CharField(
                blank=True,
                help_text="The key of the one whose features it learns from.",
                max_length=300,
            ),
        ),
    ]
