"""Spoiling a stored model's file."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.pipeline.timetable import ask_after_damaged_models
from beltlab.registry import versions
from tests.plants import drain


def damage(version, is_missing=False):
    """Spoil the file, as a process that starts would find it. Gives the function that restores."""
    name = version.file.name
    with default_storage.open(name) as file:
        sound = file.read()
    default_storage.delete(name)
    if not is_missing:
        default_storage.save(name, ContentFile(sound[:-1] + bytes([sound[-1] ^ 1])))
    versions._read_models.cache_clear()
    return lambda: default_storage.save(name, ContentFile(sound))


def look_again():
    ask_after_damaged_models()
    drain()
