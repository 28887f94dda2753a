"""Calls vl-convert and typst: for a web server, in one process of its own.

vl-convert holds Python's lock for as long as it draws, which stops every other request. That
process imports this module, which therefore needs nothing of Django.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

LONGEST_S = 120
"""After this long over one chart or PDF, the process is taken to hang, and is replaced."""

_pool: ProcessPoolExecutor | None = None
_one_at_a_time = threading.Lock()
"""So that work which kills the process, or hangs it, takes no other work along."""


def svg_of(spec: dict[str, Any]) -> str:
    return _run(partial(_draw, spec))


def pdf_of(template: bytes, inputs: dict[str, str]) -> bytes:
    return _run(partial(_typeset, template, inputs))


def chart_script() -> str:
    """Give Vega, Vega-Lite and Vega-Embed as one script."""
    return _run(_bundle)


def use_own_process() -> None:
    """Render in another process from here on. It starts when it is first needed."""
    global _pool
    _pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def end_own_process() -> None:
    if _pool:
        _pool.shutdown()


def _run(work: Callable[[], T]) -> T:
    if _pool is None:
        return work()
    with _one_at_a_time:
        try:
            return _run_in_own_process(work)
        except BrokenProcessPool:
            return _run_in_own_process(work)  # It may have died long ago.


def _run_in_own_process(work: Callable[[], T]) -> T:
    assert _pool
    try:
        return _pool.submit(work).result(LONGEST_S)
    except (BrokenProcessPool, TimeoutError):
        for process in multiprocessing.active_children():  # A web process has no other.
            process.kill()
        use_own_process()
        raise


def _follow_parent() -> None:
    """Make the new process end with its parent, and only then."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)


def _draw(spec: dict[str, Any]) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def _typeset(template: bytes, inputs: dict[str, str]) -> bytes:
    import typst

    return typst.compile(template, sys_inputs=inputs)


def _bundle() -> str:
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg]
