from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("training", "0002_run_outliner")]

    operations = [migrations.RenameField("Replay", "rounds", "sample_errors")]
