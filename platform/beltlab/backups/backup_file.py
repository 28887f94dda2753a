"""A backup's form: a plain tar file, written and read one member at a time.

    beltlab.json            the form's number, the time, and the migrations applied
    files/NAME              each stored file
    rows/APP.MODEL/N.gz     lines of JSON: the columns' names, then up to a few megabytes of rows
    end.json                a hash of the names and hashes of all the members before it

Each member has its SHA-256 in the comment of its header.
"""

import hashlib
import json
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from estimators.errors import BadInput

FORM = 1
HEAD = "beltlab.json"
END = "end.json"


class BackupMember(NamedTuple):
    name: str
    data: bytes


class BackupWriter:
    """A writer of tar files by hand. A `TarFile` would keep every member's header in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._hash_of_all = hashlib.sha256()

    def add(self, name: str, data: bytes) -> str:
        """Write a member, and return the SHA-256 of its data."""
        sha256 = hashlib.sha256(data).hexdigest()
        header = tarfile.TarInfo(name)
        header.size = len(data)
        header.mode = 0o600
        header.mtime = int(time.time())
        header.pax_headers = {"comment": sha256}
        padding_to_block = bytes(-len(data) % tarfile.BLOCKSIZE)
        self._file.writelines([header.tobuf(tarfile.PAX_FORMAT), data, padding_to_block])
        self._hash_of_all.update(_line_to_hash(name, sha256))
        return sha256

    def end(self) -> None:
        """Write `END`, and the two empty blocks that close a tar file."""
        self.add(END, json.dumps({"sha256": self._hash_of_all.hexdigest()}).encode())
        self._file.write(bytes(2 * tarfile.BLOCKSIZE))


def read_members(path: Path) -> Iterator[BackupMember]:
    """Yield each member once it is checked. That none is lacking is known only at the end."""
    try:
        with tarfile.open(path, "r:") as archive:
            yield from _checked_members(archive, path)
    except tarfile.TarError:
        raise _damaged(path, "it is cut short, or is no backup at all") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def _checked_members(archive: tarfile.TarFile, path: Path) -> Iterator[BackupMember]:
    hash_of_all = hashlib.sha256()
    is_first = True
    while header := archive.next():
        # Or it would keep every header in memory.
        archive.members.clear()  # type: ignore[attr-defined]
        if is_first and header.name != HEAD:
            raise BadInput(f"{path} is no backup of Beltlab.")
        is_first = False

        data = _data_of(archive, header)
        sha256 = hashlib.sha256(data).hexdigest()
        if sha256 != header.pax_headers.get("comment"):
            raise _damaged(path, f"{header.name!r} does not match its hash")
        if header.name == END:
            if json.loads(data)["sha256"] != hash_of_all.hexdigest():
                raise _damaged(path, "parts of it are missing or out of order")
            return
        hash_of_all.update(_line_to_hash(header.name, sha256))
        yield BackupMember(header.name, data)
    raise _damaged(path, "its end is missing")


def _data_of(archive: tarfile.TarFile, header: tarfile.TarInfo) -> bytes:
    """Read a plain file. A link or a folder counts as empty, and is never followed."""
    content = archive.extractfile(header) if header.isfile() else None
    if content is None:
        return b""
    return content.read()


def _line_to_hash(name: str, sha256: str) -> bytes:
    """Give what one member adds to the hash in `END`."""
    return f"{name} {sha256}\n".encode()


def _damaged(path: Path, reason: str) -> BadInput:
    return BadInput(f"{path} is damaged: {reason}. Use another backup.")
