"""Reading and writing users' files, with errors that they can act on."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from estimators.errors import BadInput

Result = TypeVar("Result")

PROGRAMS_LOCK_FILES = os.name == "nt"
"""Windows refuses a file that another program has open, with the error for a lack of rights."""
LOCK_PATIENCE_S = 2.0
"""Enough for a virus scanner to let go."""
LOCK_PAUSE_S = 0.05
SYSTEM_FOLDERS = (
    "lost+found",
    "system volume information",
    "$recycle.bin",
    "#recycle",
    "#snapshot",
    "@eadir",
)
"""Of Linux, Windows and network drives. Some hold deleted photos, or thumbnails."""


class Unreadable(BadInput):
    """The system did not give the file's bytes. It may do so later."""


class Blob(bytes):
    """A file that is carried along inside a set-up or a model."""

    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"


def is_hidden(name: str) -> bool:
    """Tell whether a file or folder is a program's own, such as Office's lock `~$lab.xlsx`."""
    return name.startswith((".", "~$")) or name.lower() in SYSTEM_FOLDERS


def when_unlocked(use_file: Callable[[], Result], patience_s: float = LOCK_PATIENCE_S) -> Result:
    """Call it, and again for a while if another program may be holding the file."""
    gives_up_at = time.monotonic() + patience_s
    while True:
        try:
            return use_file()
        except PermissionError:
            if not PROGRAMS_LOCK_FILES or time.monotonic() >= gives_up_at:
                raise
        time.sleep(LOCK_PAUSE_S)


def read_file(path: Path, max_bytes: int, patience_s: float = LOCK_PATIENCE_S) -> bytes:
    try:
        check_size(path.stat().st_size, max_bytes)
        return when_unlocked(path.read_bytes, patience_s)
    except OSError as error:
        raise Unreadable(f"Cannot read the file: {_in_words(error)}") from None


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise BadInput(f"The file is larger than the limit of {max_bytes // 2**20} MB.")


def write_file(path: Path, data: bytes) -> None:
    """Write all of the file or none of it."""
    unfinished = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.write_bytes(data)
            when_unlocked(partial(unfinished.replace, path))
        finally:
            when_unlocked(partial(unfinished.unlink, missing_ok=True))
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {_in_words(error)}") from None


def _in_words(error: OSError) -> str:
    if PROGRAMS_LOCK_FILES and isinstance(error, PermissionError):
        return f"{error.strerror}. If it is open in a program, such as Excel, close it there."
    return f"{error.strerror}."


@contextmanager
def naming(thing: object) -> Iterator[None]:
    """Put the name of a file or row in front of any complaint about it."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{thing}: {error}") from error
