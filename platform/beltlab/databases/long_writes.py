"""The warning that a transaction has held its write locks for long, with its name."""

import logging
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from django.db.backends.base.base import BaseDatabaseWrapper

log = logging.getLogger(__name__)

LONG_S = 1.0
TAKES_A_WRITE_LOCK = re.compile(r"^(BEGIN IMMEDIATE|INSERT|UPDATE|DELETE)\b| FOR (NO KEY )?UPDATE")
OWN_PACKAGES = ("beltlab.", "frontend.")


class _Work(NamedTuple):
    name: str
    may_last: bool


_work: ContextVar[_Work | None] = ContextVar("work", default=None)


@contextmanager
def working_on(name: str, may_last: bool = False) -> Iterator[None]:
    """Name the block's transactions. `may_last` is for a site that is not serving meanwhile."""
    token = _work.set(_Work(name, may_last))
    try:
        yield
    finally:
        _work.reset(token)


class TimesWrites(BaseDatabaseWrapper):
    """Times each transaction from when it has got its first lock, so that waiting is not blamed."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._is_in_transaction = False
        self._locked_at: float | None = None
        self.execute_wrappers.append(self._note_first_lock)

    def set_autocommit(
        self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False
    ) -> None:
        """The outermost `atomic` turns it off first, and on again after its commit or rollback."""
        if self._locked_at is not None:
            _warn_if_long(time.monotonic() - self._locked_at)
        self._locked_at = None
        self._is_in_transaction = not autocommit
        super().set_autocommit(autocommit, force_begin_transaction_with_broken_autocommit)

    def _note_first_lock(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        result = execute(sql, *rest)
        if self._is_in_transaction and self._locked_at is None and TAKES_A_WRITE_LOCK.search(sql):
            self._locked_at = time.monotonic()
        return result

    def close(self) -> None:
        self._locked_at = None  # Its locks go with it.
        super().close()


def _warn_if_long(seconds: float) -> None:
    if seconds < LONG_S:
        return
    work = _work.get() or _Work(_caller(), may_last=False)
    if not work.may_last:
        fields = {"transaction": work.name, "duration_ms": round(seconds * 1000)}
        message = "A write transaction of %s lasted %.1f s. Others may have waited for it."
        log.warning(message, work.name, seconds, extra={"fields": fields})


def _caller() -> str:
    """Name the innermost line of Beltlab that has led to the transaction."""
    for frame, line in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        if module.startswith(OWN_PACKAGES) and not module.startswith("beltlab.databases."):
            return f"{module}.{frame.f_code.co_name}:{line}"
    return "another program"
