"""Loops that numba compiles."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(error_model: Literal["python", "numpy"] = "python") -> Callable[[Function], Function]:
    """Compile a function at its first call, to run without the GIL. The code is kept if it can be.

    numba keeps it beside the source or under HOME. A user who may write to neither, as with
    `docker run --user`, compiles again in each process.
    """

    def decorate(function: Function) -> Any:
        try:
            return njit(cache=True, nogil=True, error_model=error_model)(function)
        except RuntimeError:  # numba has found no folder.
            return njit(nogil=True, error_model=error_model)(function)

    return decorate
