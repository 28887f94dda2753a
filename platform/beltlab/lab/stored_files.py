"""Lab files in the store, which are named by their contents."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.accounts.models import Plant
from beltlab.lab.models import LabImport


def store_file(plant: Plant, sha256: str, data: bytes) -> str:
    """Returns its name in the store."""
    return default_storage.save(_path(plant, sha256), ContentFile(data))


def delete_unused_file(plant: Plant, sha256: str) -> None:
    """Delete the file of an import that failed, unless another has it too.

    The caller holds the plant's lock.
    """
    if not LabImport.including_hidden.filter(plant=plant, sha256=sha256).exists():
        default_storage.delete(_path(plant, sha256))


def _path(plant: Plant, sha256: str) -> str:
    return f"{plant.organisation_id}/lab/{plant.pk}/{sha256}"
