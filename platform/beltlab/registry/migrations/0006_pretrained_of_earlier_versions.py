from django.apps.registry import Apps
from django.db import migrations


def note_pretrained(apps: Apps, _schema_editor: object) -> None:
    """A mass model's summary names the features that it reads."""
    versions = apps.get_model("registry", "ModelVersion").objects.filter(quantity="mass")
    versions.filter(summary__contains="pretrained features").update(pretrained=True)


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0005_how_to_measure"),
    ]

    operations = [
        migrations.RunPython(note_pretrained, migrations.RunPython.noop),
    ]
