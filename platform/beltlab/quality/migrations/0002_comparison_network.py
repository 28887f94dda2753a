from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("quality", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="comparison",
            name="network",
            field=models.PositiveSmallIntegerField(
                help_text="That outlined its frames. Only particle size has one.", null=True
            ),
        ),
        migrations.RunSQL(
            "UPDATE quality_comparison SET network = 1 WHERE quantity = 'psd'",
            migrations.RunSQL.noop,
        ),
    ]
