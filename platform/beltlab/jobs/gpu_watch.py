"""Noticing a GPU that hangs. It raises no error, and its worker would renew its leases for ever.

The GPU is asked to finish what it has been given so far. That is at most one pass through a
network, so a job may take any time.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

ASK_EVERY_S = 5.0
PATIENCE_S = 120.0
WAITS_FOR_AN_ANSWER = 20
"""The patience is used up in parts, so that a pause of the whole machine costs only one."""


@contextmanager
def watching_gpu(when_hung: Callable[[], None]) -> Iterator[None]:
    """Call the function once, from another thread, if the GPU hangs while the block runs."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(ASK_EVERY_S):
            if _is_gpu_in_use() and not _gpu_answers():
                when_hung()
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _is_gpu_in_use() -> bool:
    """Tell without loading torch, which another thread may be halfway through importing."""
    is_initialized = getattr(sys.modules.get("torch.cuda"), "is_initialized", None)
    return is_initialized is not None and bool(is_initialized())


def _gpu_answers() -> bool:
    answered = threading.Event()

    def ask() -> None:
        # An error is an answer. The job that uses the GPU gets it too, and deals with it.
        with suppress(Exception):
            sys.modules["torch.cuda"].synchronize()
        answered.set()

    threading.Thread(target=ask, daemon=True).start()
    return any(answered.wait(PATIENCE_S / WAITS_FOR_AN_ANSWER) for _ in range(WAITS_FOR_AN_ANSWER))
