"""Keeping the garbage collector's steps short while a file is read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

ONLY_YOUNG = (20_000, 1, 2**30)
"""As `gc.set_threshold` takes them."""


@contextmanager
def only_young_collections() -> Iterator[None]:
    """A large file makes millions of small objects that all stay alive.

    Full collections would walk over them again and again, for 40 % of the time, and free nothing.
    Those of young objects go on, or the first one afterwards would hold up all other threads.
    """
    usual = gc.get_threshold()
    # Whoever has changed them puts them back, perhaps in another thread and at this very moment.
    if usual[0] == ONLY_YOUNG[0]:
        yield
        return
    gc.set_threshold(*ONLY_YOUNG)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
