"""`beltlab export-organisation` and `beltlab delete-organisation`."""

import sys
from argparse import Namespace
from contextlib import suppress

from beltlab.cli.admin import find_organisation
from beltlab.cli.database import naming_outages, open_database
from beltlab.cli.output import new_private_file
from estimators.errors import BadInput


def export(arguments: Namespace) -> None:
    open_database()
    from beltlab.backups.exporting import export_organisation

    organisation = find_organisation(arguments.name)
    with naming_outages(), new_private_file(arguments.file) as file:
        file.writelines(export_organisation(organisation.pk))
    print(f"Wrote the data of {organisation} to {arguments.file}.")


def delete(arguments: Namespace) -> None:
    open_database()
    from beltlab.backups.deleting import delete_organisation

    organisation, answer = find_organisation(arguments.name), arguments.confirm
    if answer is None and sys.stdin.isatty():
        with suppress(EOFError):
            answer = input(f"This deletes all data of {organisation} for good. Type its name: ")
    if (answer or "").strip() != organisation.name:
        raise BadInput(f"Nothing was deleted. To confirm, add --confirm '{organisation}'.")
    with naming_outages():
        delete_organisation(organisation.pk)
    print(f"Deleted {organisation}.")
