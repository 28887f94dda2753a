"""`beltlab backup` and `beltlab restore`."""

import signal
import sys
from argparse import Namespace

from beltlab.cli.database import holding_schema, naming_outages, prepare_storage, start_django
from beltlab.cli.output import new_private_file

LISTED = 20
FAULTS_FOUND = 1


def backup(arguments: Namespace) -> int:
    start_django()
    from beltlab.backups.backing_up import back_up

    with naming_outages(), new_private_file(arguments.file) as file:
        contents = back_up(file)
    print(f"Wrote {contents.rows:,} rows and {contents.files:,} files to {arguments.file}.")
    for names, words in ((contents.missing, "missing from"), (contents.damaged, "damaged in")):
        if names:
            lines = [f"{len(names)} files were already {words} the storage:", *names[:LISTED]]
            print(*lines, sep="\n  ", file=sys.stderr)
    return FAULTS_FOUND if contents.missing or contents.damaged else 0


def restore(arguments: Namespace) -> None:
    start_django()
    from beltlab.backups import restoring

    # So that being stopped takes back what has been stored, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare_storage()
    with naming_outages(), holding_schema():
        restoring.require_empty()
        head = restoring.verify(arguments.file)
        restoring.restore(arguments.file, head)
    print(f"Restored the site as it was at {head.made_at[:19]} UTC.")
