"""A backup's form: a plain tar file, written and read one member at a time.

    beltlab.json            the form's number, the time, and the migrations applied
    files/NAME              each stored file
    rows/APP.MODEL/N.gz     lines of JSON: the columns' names, then up to a few megabytes of rows
    end.json                a hash of the names and hashes of all the members before it

Each member has its SHA-256 in the comment of its header.
"""

import hashlib
import io
import json
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from estimators.errors import BadInput

FORM = 1
HEAD, END = "beltlab.json", "end.json"


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._all = file, hashlib.sha256()

    def add(self, name: str, data: bytes) -> str:
        """Gives its hash. A `TarFile` would keep every member's header in memory."""
        member, sha256 = tarfile.TarInfo(name), hashlib.sha256(data).hexdigest()
        member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
        member.pax_headers = {"comment": sha256}
        padding = bytes(-len(data) % tarfile.BLOCKSIZE)
        self._file.writelines([member.tobuf(tarfile.PAX_FORMAT), data, padding])
        self._all.update(f"{name} {sha256}\n".encode())
        return sha256

    def end(self) -> None:
        self.add(END, json.dumps({"sha256": self._all.hexdigest()}).encode())
        self._file.write(bytes(2 * tarfile.BLOCKSIZE))


def members(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each is checked before it is given out. That none is lacking is known only at the end."""
    whole = hashlib.sha256()
    try:
        with tarfile.open(path, "r:") as archive:
            first = True
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if first and member.name != HEAD:
                    raise BadInput(f"{path} is no backup of Beltlab.")
                first = False
                content = archive.extractfile(member) if member.isfile() else None
                data = (content or io.BytesIO()).read()
                sha256 = hashlib.sha256(data).hexdigest()
                if sha256 != member.pax_headers.get("comment"):
                    raise _damaged(path, f"{member.name!r} does not match its hash")
                if member.name == END:
                    if json.loads(data)["sha256"] != whole.hexdigest():
                        raise _damaged(path, "parts of it are missing or out of order")
                    return
                whole.update(f"{member.name} {sha256}\n".encode())
                yield member.name, data
    except tarfile.TarError:
        raise _damaged(path, "it is cut short, or is no backup at all") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    raise _damaged(path, "its end is missing")


def _damaged(path: Path, reason: str) -> BadInput:
    return BadInput(f"{path} is damaged: {reason}. Use another backup.")
