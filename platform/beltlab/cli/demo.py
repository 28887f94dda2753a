"""`beltlab demo`: simulated plants in a folder of their own."""

import os
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from beltlab.cli.database import open_database
from beltlab.cli.serve import check_address, serve, site_url
from beltlab.home import home_folder
from estimators.errors import BadInput

KEPT_VARIABLES = ("BELTLAB_HOST", "BELTLAB_URL", "BELTLAB_WEBHOOKS_PRIVATE")
STREAMS_FILE = "streams.json"
"""It is written once the demo has been filled."""
EARLIER_MARK = "filled"
"""The same for a demo of Beltlab 0.1, whose cameras were others."""


def run(arguments: Namespace) -> None:
    check_address(arguments)
    folder = home_folder() / "simulated-demo"
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise BadInput("The demo is running already. Stop it first.") from None
    with lock:
        _isolate_environment(folder)
        _clear_unless_filled(folder, arguments.fresh)
        open_database()
        from beltlab.demo.running import Demo

        demo = Demo(folder / STREAMS_FILE)
        demo.start()
        greeting = [
            f"The demo is running at {site_url(arguments)}/",
            "Its belts stream now. Their earlier hours fill in over the next minutes.",
            "All its data is simulated. Sign in as:",
        ]
        for email, password in demo.fresh_passwords().items():
            greeting.append(f"  {email:32} {password}")
        serve(arguments, greeting, demo.is_ready)
    # The feeding thread may be inside OpenCV, which aborts a process that shuts down under it.
    sys.stdout.flush()
    os._exit(0)


def _isolate_environment(folder: Path) -> None:
    """Drop Beltlab's variables: the demo must never reach a real database or broker."""
    for name in list(os.environ):
        if name.startswith("BELTLAB_") and name not in KEPT_VARIABLES:
            del os.environ[name]
    os.environ["BELTLAB_HOME"] = str(folder)
    os.environ["BELTLAB_PRETRAINED"] = "false"
    # Its pictures are small, so further threads would spend more time waiting than they save.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def _clear_unless_filled(folder: Path, fresh: bool) -> None:
    """Start anew if asked to, or if the last filling was cut short. Keep an earlier release's."""
    if (folder / EARLIER_MARK).exists() and not fresh:
        kept = Path(mkdtemp(prefix=f"{folder.name}-earlier-", dir=folder.parent))
        kept.rmdir()
        folder.rename(kept)
        print(f"The demo of an earlier release has been moved to {kept}.", file=sys.stderr)
    if folder.exists() and (fresh or not (folder / STREAMS_FILE).exists()):
        shutil.rmtree(folder)
