"""What the commands that look after a site's data leave behind: a file, and an exit status."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from estimators.errors import BadInput

FAULTS_FOUND = 1
"""The exit status of a command that ran to its end, and found something wrong."""
MOST_FILES_LISTED = 20


@contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that only its owner can read. It gets its name once it is whole and on disk."""
    try:
        if path.exists():
            raise BadInput(f"{path} exists already. Name a new file.")
        with NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as file:
            partial_path = Path(file.name)
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                partial_path.replace(path)
            finally:
                partial_path.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error}.") from None
