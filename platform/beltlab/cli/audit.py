"""`beltlab audit-storage`: are the files what the database says they are?"""

import json
from argparse import Namespace
from dataclasses import asdict

from beltlab.cli.database import open_database, outages_as_bad_input
from beltlab.cli.output import FAULTS_FOUND, MOST_FILES_LISTED


def run(arguments: Namespace) -> int:
    open_database()
    from beltlab.backups.auditing import audit_storage

    with outages_as_bad_input():
        audit = audit_storage(arguments.deep, arguments.remove_spare)
    if arguments.json:
        print(json.dumps(asdict(audit)))
    else:
        print(f"Checked {audit.checked} files.")
        _print_files(audit.missing, "are missing")
        _print_files(audit.damaged, "are damaged")
        if arguments.remove_spare:
            _print_files(audit.spare, "belonged to nothing, and are removed")
        else:
            _print_files(audit.spare, "belong to nothing")
    if audit.missing or audit.damaged:
        return FAULTS_FOUND
    return 0


def _print_files(names: list[str], finding: str) -> None:
    print(f"{len(names)} {finding}.")
    for name in names[:MOST_FILES_LISTED]:
        print(f"  {name}")
