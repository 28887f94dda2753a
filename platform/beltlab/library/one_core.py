"""Outlining one small image without setting torch's threads against each other.

Unless OMP_WAIT_POLICY says otherwise, as it does for the commands, they spin between the network's
many short steps. Once another process wants a core, that makes a small image seven times dearer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

MOST_PIXELS_ON_ONE_CORE = 512 * 512


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep the calling thread's networks on that thread, and put its setting back afterwards."""
    import torch

    # torch overwrites a thread's setting when it first looks at it.
    torch.get_num_threads()
    with _openmp().limit(limits=1):
        yield


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
