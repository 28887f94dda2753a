"""`beltlab demo`: simulated plants in a folder of their own."""

import os
import shutil
from argparse import Namespace
from threading import Thread

from filelock import FileLock, Timeout

from beltlab.cli.database import open_database
from beltlab.cli.serve import check_address, serve
from beltlab.home import home_folder
from estimators.errors import BadInput


def run(arguments: Namespace) -> None:
    check_address(arguments)
    folder = home_folder() / "simulated-demo"
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise BadInput("The demo is running already. Stop it first.") from None
    with lock:
        # Whatever the environment says, the demo must never reach a real database or broker.
        for name in [name for name in os.environ if name.startswith("BELTLAB_")]:
            if name not in ("BELTLAB_HOST", "BELTLAB_URL"):
                del os.environ[name]
        os.environ.update(BELTLAB_HOME=str(folder), BELTLAB_PRETRAINED="false")
        filled = folder / "filled"
        if folder.exists() and (arguments.fresh or not filled.exists()):
            shutil.rmtree(folder)
        open_database()
        from beltlab.demo.filling import fill, fresh_passwords, keep_streaming

        if not filled.exists():
            fill()
            filled.touch()
        accounts = [f"  {email:32} {password}" for email, password in fresh_passwords().items()]
        Thread(target=keep_streaming, daemon=True).start()
        serve(
            arguments,
            lambda address: "\n".join(
                [
                    f"The demo is running at {address}/",
                    "All its data is simulated. Sign in as:",
                    *accounts,
                ]
            ),
        )
