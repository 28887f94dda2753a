"""Starting a training run through the admin."""

import io
import zipfile

from django.core.files.base import ContentFile

from beltlab.training.models import TrainingRun
from tests.plants import drain


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return ContentFile(data.getvalue(), "set.zip")


def add_run(browser, stream, quantity, **more):
    """Send the admin's form and run the jobs. Give the page and the latest run."""
    fields = {"stream": stream.pk, "quantity": quantity, "recipe": "auto", "seed": 0}
    page = browser.post("/admin/training-runs/add/", fields | more, follow=True).text
    drain()
    return page, TrainingRun.objects.order_by("pk").last()
