"""`beltlab audit-storage`: are the files what the database says they are?"""

import json
from argparse import Namespace
from dataclasses import asdict

from beltlab.cli.database import naming_outages, open_database

LISTED = 20
FAULTS_FOUND = 1


def run(arguments: Namespace) -> int:
    open_database()
    from beltlab.backups.auditing import audit

    with naming_outages():
        found = audit(arguments.deep, arguments.remove_spare)
    if arguments.json:
        print(json.dumps(asdict(found)))
    else:
        print(f"Checked {found.checked} files.")
        spare = (
            "belonged to nothing, and are removed"
            if arguments.remove_spare
            else "belong to nothing"
        )
        for names, words in (
            (found.missing, "are missing"),
            (found.damaged, "are damaged"),
            (found.spare, spare),
        ):
            print(f"{len(names)} {words}.", *(f"  {name}" for name in names[:LISTED]), sep="\n")
    return FAULTS_FOUND if found.missing or found.damaged else 0
