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
NEEDS_PYTHON = (3, 11)


def install() -> None:
    """Install again whenever the requirements change or the checkout moves."""
    requirements = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    wanted = hashlib.sha256(b"".join([bytes(ROOT), *requirements])).hexdigest()
    stamp = VENV / "installed.sha256"
    with Path(__file__).open() as lock:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"Installing Beltlab into {VENV}. This takes a few minutes, once.", file=sys.stderr)
        venv.create(VENV, with_pip=True, symlinks=True)
        pip = [str(PYTHON), "-m", "pip", "install", "-c", "constraints.txt", "-e", ".[dev]"]
        # Standard output belongs to the command, which may have to print nothing but JSON.
        if subprocess.run(pip, cwd=ROOT, stdout=sys.stderr).returncode:
            sys.exit("The installation failed; pip's messages above say why.")
        # pip compiles the libraries. Where Python may not write bytecode, commands start sooner so.
        subprocess.run(
            [PYTHON, "-m", "compileall", "-q", "estimators", "frontend", "platform"], cwd=ROOT
        )
        stamp.write_text(wanted)


if __name__ == "__main__":
    if sys.version_info < NEEDS_PYTHON or os.name != "posix":
        sys.exit("Beltlab needs Python 3.11 or newer on Linux or macOS. On Windows, use WSL.")
    try:
        install()
    except KeyboardInterrupt:
        sys.exit(130)
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", "beltlab", *sys.argv[1:]])
