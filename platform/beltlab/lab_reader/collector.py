"""Keeping the garbage collector out of the way while a file is read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large file makes millions of small objects that all stay alive.

    The collector would walk over them again and again, for 40 % of the time, and free nothing.
    """
    # Whoever has paused it starts it again, perhaps in another thread and at this very moment.
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
