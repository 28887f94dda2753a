"""`beltlab backup` and `beltlab restore`."""

import signal
import sys
from argparse import Namespace

from beltlab.cli.database import holding_schema, outages_as_bad_input, prepare_storage, start_django
from beltlab.cli.output import FAULTS_FOUND, MOST_FILES_LISTED, new_private_file


def backup(arguments: Namespace) -> int:
    start_django()
    from beltlab.backups.backing_up import back_up

    with outages_as_bad_input(), new_private_file(arguments.file) as file:
        contents = back_up(file)
    print(f"Wrote {contents.rows:,} rows and {contents.files:,} files to {arguments.file}.")
    _warn_of_files(contents.missing, "were already missing from the storage")
    _warn_of_files(contents.damaged, "were already damaged in the storage")
    if contents.missing or contents.damaged:
        return FAULTS_FOUND
    return 0


def _warn_of_files(names: list[str], finding: str) -> None:
    if not names:
        return
    print(f"{len(names)} files {finding}:", file=sys.stderr)
    for name in names[:MOST_FILES_LISTED]:
        print(f"  {name}", file=sys.stderr)


def restore(arguments: Namespace) -> None:
    start_django()
    from beltlab.backups import restoring

    # So that being stopped takes back what has been stored, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare_storage()
    with outages_as_bad_input(), holding_schema():
        restoring.require_empty()
        head = restoring.verify(arguments.file)
        restoring.restore(arguments.file, head)
    to_the_second = head.made_at[: len("YYYY-MM-DDThh:mm:ss")]
    print(f"Restored the site as it was at {to_the_second} UTC.")
