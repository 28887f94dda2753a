"""A GPU that hangs. A module with two functions stands in for torch's, so no test uses a GPU."""

import os
import subprocess
import sys
import threading
from itertools import count
from types import SimpleNamespace

import pytest

from beltlab.jobs import gpu_watch

WORKER_WITH_HANGING_GPU = """
import os, sys, threading, types
from beltlab.cli.database import start_safely
start_safely()
from beltlab.jobs import broker, gpu_watch, worker

is_hanging = threading.Event()

def hang(*arguments, **options):
    print("Pages are imported:", "frontend.urls" in sys.modules, flush=True)
    is_hanging.set()
    threading.Event().wait()

cuda = types.SimpleNamespace(is_initialized=is_hanging.is_set, synchronize=threading.Event().wait)
sys.modules["torch.cuda"] = cuda
gpu_watch.ASK_EVERY_S = gpu_watch.PATIENCE_S = 0.1
worker.Worker.step = hang
broker._queues_with_workers = set  # The database has no tables.
broker.wake_workers("cpu")
try:
    worker.run_worker(["cpu"])
except worker.GpuFailed:
    os._exit(7)
"""


def test_a_worker_whose_gpu_hangs_says_so_and_gives_way_to_a_new_process(tmp_path):
    ended = subprocess.run(
        [sys.executable, "-P", "-c", WORKER_WITH_HANGING_GPU],
        env=os.environ | {"BELTLAB_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ended.returncode == 7, ended.stderr
    assert "The GPU has stopped answering" in ended.stderr
    assert "Pages are imported: True" in ended.stdout


def fail():
    raise RuntimeError("CUDA error: unspecified launch failure")


@pytest.mark.parametrize(
    ("is_in_use", "synchronize"),
    [(True, lambda: None), (True, fail), (False, threading.Event().wait)],
    ids=["works", "fails", "unused"],
)
def test_no_other_gpu_is_taken_to_hang(monkeypatch, is_in_use, synchronize):
    looks = count(1)
    has_looked_thrice = threading.Event()

    def is_initialized():
        if next(looks) == 3:
            has_looked_thrice.set()
        return is_in_use

    cuda = SimpleNamespace(is_initialized=is_initialized, synchronize=synchronize)
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    monkeypatch.setattr(gpu_watch, "ASK_EVERY_S", 0.01)
    hangs = []
    with gpu_watch.watching_gpu(lambda: hangs.append(True)):
        assert has_looked_thrice.wait(100)
    assert not hangs
