from typing import Any

from django.db import migrations, models


def subscribe(apps: Any, schema_editor: Any) -> None:
    """Give lump alerts to those who chose "Out of limits", which a lump does not raise too."""
    subscriptions = models.QuerySet[Any](apps.get_model("alerts", "Subscription"))
    for pk, kinds in list(subscriptions.values_list("pk", "kinds")):
        if "limits" in kinds and "lump" not in kinds:
            subscriptions.filter(pk=pk).update(kinds=[*kinds, "lump"])


class Migration(migrations.Migration):
    dependencies = [("alerts", "0002_lumps")]

    operations = [migrations.RunPython(subscribe, migrations.RunPython.noop)]
