"""A real worker whose GPU fails under it. torch's own error stands in for the GPU."""

import subprocess
import sys

from tests.api_steps import estimate_statuses
from tests.pictures import encoded, rubble
from tests.servers import PROGRAM

WORKER_ON_A_FAILING_GPU = """
import torch
from beltlab.cli.main import main
from estimators.compute.hardware import Hardware
from estimators.psd.outlining.running import NetworkRunner

def fail(runner, image):
    raise torch.AcceleratorError("CUDA error: unspecified launch failure")

Hardware.is_gpu = True
Hardware.name = "the GPU of this test"
NetworkRunner.__call__ = fail
main()
"""


def test_a_worker_leaves_its_broken_gpu_and_the_frame_is_done(server):
    server.environment.pop("CUDA_VISIBLE_DEVICES", None)
    server.environment["BELTLAB_LOG_LEVEL"] = "info"
    server.start_web_only()
    made, api = server.provision("psd", "--mm-per-px", "0.6")
    files = {"image": encoded(rubble(1).image)}
    fields = {"captured_at": "2026-03-02T08:00:00Z"}
    assert api.post(f"streams/{made['stream']}/frames/", data=fields, files=files).is_success

    commands = [
        [sys.executable, "-c", WORKER_ON_A_FAILING_GPU, "worker", "gpu"],
        [*PROGRAM, "scheduler"],
    ]
    with server.log.open("a") as log:
        processes = [
            subprocess.Popen(each, env=server.environment, stderr=log) for each in commands
        ]
    try:
        assert server.until(lambda: estimate_statuses(api)) == ["ok"]
        assert [process.poll() for process in processes] == [None, None]
    finally:
        for process in processes:
            process.kill()
            process.wait()

    log = server.log.read_text()
    in_order = ["the GPU of this test", "GPU has failed", "launch failure", "no usable GPU"]
    assert sorted(in_order, key=log.index) == in_order
    assert "Networks run on the processor" in log
