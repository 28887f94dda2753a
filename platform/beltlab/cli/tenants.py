"""`beltlab export-organisation` and `beltlab delete-organisation`."""

import sys
from argparse import Namespace

from beltlab.cli.admin import find_organisation
from beltlab.cli.database import open_database, outages_as_bad_input
from beltlab.cli.output import new_private_file
from estimators.errors import BadInput


def export(arguments: Namespace) -> None:
    open_database()
    from beltlab.backups.exporting import export_organisation

    organisation = find_organisation(arguments.name)
    with outages_as_bad_input(), new_private_file(arguments.file) as file:
        file.writelines(export_organisation(organisation.pk))
    print(f"Wrote the data of {organisation} to {arguments.file}.")


def delete(arguments: Namespace) -> None:
    open_database()
    from beltlab.backups.deleting import delete_organisation

    organisation = find_organisation(arguments.name)
    confirmation = arguments.confirm
    if confirmation is None:
        confirmation = _ask(f"This deletes all data of {organisation} for good. Type its name: ")
    if confirmation.strip() != organisation.name:
        raise BadInput(f"Nothing was deleted. To confirm, add --confirm '{organisation}'.")
    with outages_as_bad_input():
        delete_organisation(organisation.pk)
    print(f"Deleted {organisation}.")


def _ask(question: str) -> str:
    """Ask at the terminal. Without one, the answer is empty."""
    if not sys.stdin.isatty():
        return ""
    try:
        return input(question)
    except EOFError:
        return ""
