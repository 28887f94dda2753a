"""`beltlab`, with an image decoder that crashes or freezes its process on marked images."""

import os
import signal
import sys
from pathlib import Path

CRASH, FREEZE = b"this image crashes its worker", b"this image freezes its first worker"


def main():
    from beltlab.cli.main import main as beltlab
    from estimators.files import images

    frozen, decode = Path(sys.argv.pop(1)), images.decode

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
