"""Keeps child processes running, and makes sure that none outlives its parent."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

SUPERVISED = "BELTLAB_SUPERVISED"
GRACE_S = 4.0
RESTART_AFTER_S = 1.0


def supervise(commands: Sequence[Sequence[str]], each_tick: Callable[[], None]) -> None:
    """Run `beltlab` commands, and restart any that ends, until a signal says to stop."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: stop.set())
    children = [_start(command) for command in commands]
    try:
        while not stop.wait(0.1):
            each_tick()
            for index, (command, child) in enumerate(zip(commands, children, strict=True)):
                if child.poll() is not None and not stop.wait(RESTART_AFTER_S):
                    print(f"'{' '.join(command)}' ended; starting it again.", file=sys.stderr)
                    _end([child])
                    children[index] = _start(command)
    finally:
        _end(children)


def end_with_supervisor() -> None:
    """In a child: however the supervisor dies, its end of our standard input closes."""

    def watch() -> None:
        while os.read(0, 1024):
            pass
        os.killpg(0, signal.SIGKILL)

    if os.environ.pop(SUPERVISED, None):
        threading.Thread(target=watch, daemon=True).start()


def _start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "beltlab", *command],
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
        env={**os.environ, SUPERVISED: "1"},
        process_group=0,
    )


def _end(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """Ask first. A job that is cut short is picked up again when its lease ends."""
    deadline = time.monotonic() + GRACE_S
    for child in children:
        child.terminate()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.communicate()
