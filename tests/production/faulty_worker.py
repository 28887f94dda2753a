"""`beltlab`, with an image decoder that crashes or freezes its process on marked images."""

import os
import signal
import sys
from pathlib import Path

CRASH = b"this image crashes its worker"
FREEZE = b"this image freezes its first worker"


def main():
    from beltlab.cli.main import main as beltlab
    from estimators.files import images

    frozen = Path(sys.argv.pop(1))  # The worker that freezes writes its process's id there.
    decode = images.decode

    def faulty(data, *arguments, **options):
        if data.endswith(CRASH):
            os.kill(os.getpid(), signal.SIGKILL)
        if data.endswith(FREEZE) and not frozen.exists():
            frozen.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGSTOP)
        return decode(data, *arguments, **options)

    images.decode = faulty
    beltlab()


if __name__ == "__main__":
    main()
