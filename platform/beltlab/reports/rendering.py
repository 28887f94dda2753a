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

_pool: ProcessPoolExecutor | None = None
_replacing = threading.Lock()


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
    pool = _pool
    if pool is None:
        return work()
    try:
        return pool.submit(work).result()
    except BrokenProcessPool:
        # It has died, perhaps long ago, or of another's work.
        return _successor_of(pool).submit(work).result()


def _successor_of(broken: ProcessPoolExecutor) -> ProcessPoolExecutor:
    with _replacing:
        if _pool is broken:
            use_own_process()
        assert _pool
        return _pool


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
