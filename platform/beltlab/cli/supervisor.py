"""Keeps child processes running, and makes sure that none outlives its parent."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

PROGRAM = (sys.executable, "-P", "-m", "beltlab")
SUPERVISED = "BELTLAB_SUPERVISED"
"""A variable that tells a child that it has a supervisor."""
TICK_S = 0.1
GRACE_S = 4.0
RESTART_AFTER_S = 1.0


def supervise(commands: Sequence[Sequence[str]], each_tick: Callable[[], None]) -> None:
    """Run `beltlab` commands, and restart any that ends, until a signal says to stop."""
    stop = _event_set_by_signals()
    children = [_start(command) for command in commands]
    try:
        while not _is_set_after(TICK_S, stop):
            each_tick()
            for index, command in enumerate(commands):
                if children[index].poll() is None:
                    continue
                if _is_set_after(RESTART_AFTER_S, stop):
                    return
                print(f"'{' '.join(command)}' ended; starting it again.", file=sys.stderr)
                _end([children[index]])  # Its own children may be left.
                children[index] = _start(command)
    finally:
        _end(children)


def _is_set_after(pause_s: float, stop: threading.Event) -> bool:
    """In `stop.wait`, this thread could hold the very lock that a signal's handler needs."""
    time.sleep(pause_s)
    return stop.is_set()


def _event_set_by_signals() -> threading.Event:
    stop = threading.Event()

    def set_stop(number: int, frame: object) -> None:
        stop.set()

    signal.signal(signal.SIGINT, set_stop)
    signal.signal(signal.SIGTERM, set_stop)
    is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    if not is_under_nohup:
        signal.signal(signal.SIGHUP, set_stop)
    return stop


def end_with_supervisor() -> None:
    """Make a child kill its own process group once its supervisor is gone.

    However the supervisor dies, its end of the child's standard input closes.
    """

    def watch() -> None:
        standard_input = 0
        own_group = 0
        while os.read(standard_input, 1024):
            pass
        os.killpg(own_group, signal.SIGKILL)

    if os.environ.pop(SUPERVISED, None):
        threading.Thread(target=watch, daemon=True).start()


def _start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*PROGRAM, *command],
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
        env={**os.environ, SUPERVISED: "1"},
        process_group=0,
    )


def _end(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """Ask them to end, and then kill them. A job that is cut short returns when its lease ends."""
    deadline = time.monotonic() + GRACE_S
    for child in children:
        child.terminate()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.communicate()
