"""The data folder, and the secret that is generated in it."""

import os
import secrets
from pathlib import Path

from filelock import FileLock


def home_folder() -> Path:
    home = Path(os.environ.get("BELTLAB_HOME") or "~/.beltlab").expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def secret_key(home: Path) -> str:
    path = home / "secret-key"
    with FileLock(home / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text()
