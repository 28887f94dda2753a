import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("estimates", "0002_lumps"),
    ]

    operations = [
        migrations.AddField(
            model_name="estimate",
            name="features",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="What it was made from. Empty in Beltlab 0.1, which had one network.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="estimates.framefeatures",
            ),
        ),
    ]
