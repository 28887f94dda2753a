"""The agent's files, and the version that they make. A checkout and any install agree on both."""

import hashlib
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import estimators
from beltlab.version import VERSION

PROJECT_FILE = Path(__file__).with_name("project.toml")
TEXT_SUFFIXES = (".py", ".toml")
"""No weights go in, since the server gives an agent its outline network."""


@cache
def agent_version() -> str:
    """Give Beltlab's version with a hash of the agent's files, such as `0.2.0+h3f9a61c07be2`."""
    sha256 = hashlib.sha256()
    for name, data in agent_files():
        sha256.update(f"{name} {len(data)}\n".encode())
        sha256.update(data)
    # Without a letter, pip could read the hash as a number, and drop its leading zeros.
    return f"{VERSION}+h{sha256.hexdigest()[:12]}"


def agent_files() -> Iterator[tuple[str, bytes]]:
    """Give each file's name, such as `beltlab/agent/link.py`, and its content, in name order."""
    for name, path in sorted(_paths_by_name().items()):
        if path.suffix in TEXT_SUFFIXES:
            # Git for Windows changes line endings.
            yield name, path.read_bytes().replace(b"\r\n", b"\n")


def _paths_by_name() -> dict[str, Path]:
    # In a checkout, the two packages lie in different folders.
    roots = {
        "beltlab": Path(__file__).parents[2],
        "estimators": Path(estimators.__file__).parents[1],
    }
    project = tomllib.loads(PROJECT_FILE.read_text(encoding="utf-8"))
    paths = {}
    for entry in project["tool"]["beltlab"]["files"]:
        root = roots[entry.split("/")[0]]
        listed = root / entry
        found = listed.rglob("[!.]*") if listed.is_dir() else [listed]
        for path in found:
            paths[path.relative_to(root).as_posix()] = path
    return paths
