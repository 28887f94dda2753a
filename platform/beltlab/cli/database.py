"""Starting Django, for the commands that need the database."""

import os

from estimators.errors import BadInput


def start_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "beltlab.settings"
    try:
        django.setup()
    except OSError as error:
        raise BadInput(
            f"Cannot use {error.filename}: {error.strerror}. Set BELTLAB_HOME."
        ) from None


def open_database() -> None:
    """Start Django and apply any new migrations, one process at a time."""
    start_django()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import OperationalError
    from filelock import FileLock

    try:
        with FileLock(settings.HOME / "migrate.lock"):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except OperationalError as error:
        raise BadInput(f"Cannot open the database: {error}") from None
