#!/usr/bin/env python3
"""Sets up .venv on first use, and is the `beltlab` command from then on."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "installed.sha256"
NEEDS_PYTHON = (3, 11)
INTERRUPTED = 130


def install_if_outdated() -> None:
    """Install again whenever the requirements change or the checkout moves."""
    import fcntl  # Windows lacks it, and must get as far as the message below.

    wanted = hash_of_requirements()
    # This file serves as the lock, so that two commands never install at once.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if STAMP.exists() and STAMP.read_text() == wanted:
            return
        install()
        STAMP.write_text(wanted)


def hash_of_requirements() -> str:
    sha256 = hashlib.sha256(bytes(ROOT))
    sha256.update((ROOT / "pyproject.toml").read_bytes())
    sha256.update((ROOT / "constraints.txt").read_bytes())
    return sha256.hexdigest()


def install() -> None:
    print(f"Installing Beltlab into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=True)
    pip = [str(PYTHON), "-m", "pip", "install", "-c", "constraints.txt", "-e", ".[dev]"]
    # Standard output belongs to the command, which may have to print nothing but JSON.
    installed = subprocess.run(pip, cwd=ROOT, stdout=sys.stderr)
    if installed.returncode != 0:
        sys.exit("The installation failed; pip's messages above say why.")
    # pip compiles the libraries. Where Python may not write bytecode, commands start sooner so.
    compile_all = [str(PYTHON), "-m", "compileall", "-q", "estimators", "frontend", "platform"]
    subprocess.run(compile_all, cwd=ROOT)


if __name__ == "__main__":
    if sys.version_info < NEEDS_PYTHON or os.name != "posix":
        sys.exit("Beltlab needs Python 3.11 or newer on Linux or macOS. On Windows, use WSL.")
    try:
        install_if_outdated()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", "beltlab", *sys.argv[1:]])
