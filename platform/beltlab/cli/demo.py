"""`beltlab demo`: simulated plants in a folder of their own."""

import os
import shutil
from argparse import Namespace
from pathlib import Path
from threading import Thread

from filelock import FileLock, Timeout

from beltlab.cli.database import open_database
from beltlab.cli.serve import check_address, serve, site_url
from beltlab.home import home_folder
from estimators.errors import BadInput

KEPT_VARIABLES = ("BELTLAB_HOST", "BELTLAB_URL")


def run(arguments: Namespace) -> None:
    check_address(arguments)
    folder = home_folder() / "simulated-demo"
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise BadInput("The demo is running already. Stop it first.") from None
    with lock:
        _isolate_environment(folder)
        _open_filled_database(folder, arguments.fresh)
        from beltlab.demo.filling import fresh_passwords, keep_streaming

        greeting = [
            f"The demo is running at {site_url(arguments)}/",
            "All its data is simulated. Sign in as:",
        ]
        for email, password in fresh_passwords().items():
            greeting.append(f"  {email:32} {password}")
        Thread(target=keep_streaming, daemon=True).start()
        serve(arguments, greeting)


def _isolate_environment(folder: Path) -> None:
    """Drop Beltlab's variables: the demo must never reach a real database or broker."""
    for name in list(os.environ):
        if name.startswith("BELTLAB_") and name not in KEPT_VARIABLES:
            del os.environ[name]
    os.environ["BELTLAB_HOME"] = str(folder)
    os.environ["BELTLAB_PRETRAINED"] = "false"


def _open_filled_database(folder: Path, fresh: bool) -> None:
    """Open the demo's database. Start anew if asked to, or if the last filling was cut short."""
    filled_mark = folder / "filled"
    if folder.exists() and (fresh or not filled_mark.exists()):
        shutil.rmtree(folder)
    open_database()
    from beltlab.demo.filling import fill

    if not filled_mark.exists():
        fill()
        filled_mark.touch()
