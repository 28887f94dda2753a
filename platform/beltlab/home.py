"""The data folder, and the secret that is generated in it."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

from estimators.errors import BadInput


def home_folder() -> Path:
    """Give the data folder, and make it if need be."""
    given = os.environ.get("BELTLAB_HOME") or "~/.beltlab"
    try:
        home = Path(given).expanduser().resolve()
    except RuntimeError:  # A user without HOME, whom the system does not list.
        raise BadInput("This user has no home folder. Set BELTLAB_HOME.") from None
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot use {home}: {error.strerror}. Set BELTLAB_HOME.") from None
    return home


def secret_key(home: Path) -> str:
    """Read the site's secret key. The first process to ask generates it."""
    path = home / "secret-key"
    with FileLock(home / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text()
