from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("quality", "0002_comparison_network")]

    operations = [migrations.RenameModel("Standing", "StreamStatus")]
