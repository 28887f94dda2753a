"""Work that kills or hangs the rendering process fails alone."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import psutil
import pytest

from beltlab.reports import rendering


@pytest.fixture(autouse=True)
def own_process(monkeypatch):
    monkeypatch.setattr(rendering, "_pool", None)  # As it is to be afterwards.
    rendering.use_own_process()
    yield
    rendering.end_own_process()


def test_work_that_kills_the_process_takes_no_other_along():
    with ThreadPoolExecutor(8) as threads:
        fatal = [threads.submit(rendering._run, partial(os._exit, 1)) for _ in range(2)]
        others = [threads.submit(rendering._run, partial(abs, -number)) for number in range(6)]
    assert {type(each.exception()) for each in fatal} == {BrokenProcessPool}
    assert [each.result() for each in others] == list(range(6))


def test_a_process_that_hangs_is_replaced(monkeypatch):
    hanging = psutil.Process(rendering._run(os.getpid))
    with monkeypatch.context() as impatient, pytest.raises(TimeoutError):
        impatient.setattr(rendering, "LONGEST_S", 0.01)
        rendering._run(partial(time.sleep, 600))
    assert rendering._run(os.getpid) != hanging.pid
    while hanging.is_running():
        time.sleep(0.01)
