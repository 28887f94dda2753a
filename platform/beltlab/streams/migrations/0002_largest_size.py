from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("streams", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="productversion",
            name="largest_mm",
            field=models.FloatField(
                blank=True, help_text="A stone of a larger sieve size is a lump.", null=True
            ),
        ),
    ]
