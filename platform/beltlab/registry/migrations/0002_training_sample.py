from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("registry", "0001_initial")]

    operations = [
        migrations.RenameModel("Lesson", "TrainingSample"),
        migrations.RenameField("ModelVersion", "look", "image_traits"),
    ]
