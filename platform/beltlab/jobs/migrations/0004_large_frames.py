from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_job_lists"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="pixels",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="Of the image that it may have to measure."
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="queue",
            field=models.CharField(
                choices=[("cpu", "Cpu"), ("gpu", "Gpu"), ("train", "Train"), ("large", "Large")],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="workerpulse",
            name="queue",
            field=models.CharField(
                choices=[("cpu", "Cpu"), ("gpu", "Gpu"), ("train", "Train"), ("large", "Large")],
                max_length=10,
                primary_key=True,
                serialize=False,
            ),
        ),
    ]
