"""Writing a file that holds a site's or a tenant's data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from estimators.errors import BadInput


@contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it has its name only once it is whole and on the disk."""
    try:
        if path.exists():
            raise BadInput(f"{path} exists already. Name a new file.")
        with NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as file:
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error}.") from None
