"""Reading and writing users' files, with errors that they can act on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from estimators.errors import BadInput


class Blob(bytes):
    """A file that is carried along inside a set-up or a model."""

    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"


def read_file(path: Path, max_bytes: int) -> bytes:
    try:
        check_size(path.stat().st_size, max_bytes)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read the file: {error.strerror}.") from None


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise BadInput(f"The file is larger than the limit of {max_bytes // 2**20} MB.")


def write_file(path: Path, data: bytes) -> None:
    """Write all of the file or none of it."""
    partial = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def naming(thing: object) -> Iterator[None]:
    """Put the name of a file or row in front of any complaint about it."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{thing}: {error}") from error
