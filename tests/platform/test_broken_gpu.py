"""A GPU that fails. torch's own errors stand in for one, so no test here needs or uses a GPU."""

from argparse import Namespace

import pytest
import torch

from beltlab.cli import check
from beltlab.estimates.models import Estimate
from beltlab.jobs.leases import GpuFailed
from beltlab.jobs.models import Job
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker, queues_it_can_serve
from estimators.compute import hardware
from estimators.compute.gpu_errors import is_gpu_error
from estimators.psd.outlining.running import NetworkRunner
from tests.pictures import rubble
from tests.plants import drain

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"
GPU_ERRORS = [
    torch.AcceleratorError("CUDA error: unspecified launch failure"),
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
    RuntimeError("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"),
]


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.fixture(autouse=True)
def fresh_choice_of_device(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    hardware.hardware.cache_clear()
    hardware.gpu_fault.cache_clear()
    yield
    hardware.hardware.cache_clear()
    hardware.gpu_fault.cache_clear()


@pytest.fixture
def listed_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Tesla K80")


@pytest.fixture
def gpu_without_kernels(listed_gpu, monkeypatch):
    error = torch.AcceleratorError(f"{NO_KERNELS}\nFor debugging consider more lines.")
    monkeypatch.setattr(hardware, "_try_convolution", raising(error))


@pytest.mark.parametrize("error", GPU_ERRORS)
def test_an_error_of_the_gpu_is_not_blamed_on_the_frame(site, monkeypatch, error):
    site.send(rubble(1).image, stream=site.crusher)
    with monkeypatch.context() as broken:
        broken.setattr(NetworkRunner, "__call__", raising(error))
        for _ in range(6):
            with pytest.raises(GpuFailed):
                Worker().step()
            skip_waits()
    job = Job.objects.get(kind="outline late")
    assert (job.state, job.attempts) == ("queued", 0)
    drain()
    assert not Estimate.objects.get().refused


def test_other_errors_stay_the_jobs_own(monkeypatch):
    assert not is_gpu_error(RuntimeError("The size of tensor a must match that of tensor b"))
    assert not is_gpu_error(ValueError("There is no sample 'CUDA error'"))
    # Or a worker could start anew for ever.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not is_gpu_error(GPU_ERRORS[0])


def test_the_trial_passes_on_a_device_that_works_and_fails_on_wrong_sums(monkeypatch):
    for dtype in (torch.float32, torch.bfloat16):
        hardware._try_convolution(hardware.Hardware(torch.device("cpu"), dtype))
    monkeypatch.setattr(torch, "conv2d", lambda *tensors: torch.zeros(1))
    with pytest.raises(RuntimeError, match="wrong sums"):
        hardware._try_convolution(hardware.hardware())


def test_a_gpu_without_kernels_is_named_and_not_used(gpu_without_kernels, caplog):
    assert not hardware.hardware().is_gpu
    assert f"the GPU Tesla K80, but it is not used: {NO_KERNELS}. Check" in caplog.text
    assert queues_it_can_serve(["gpu", "train"]) == ["cpu", "train"]


def test_a_gpu_that_works_is_named_and_keeps_its_queue(listed_gpu, monkeypatch, caplog):
    monkeypatch.setattr(hardware, "_try_convolution", lambda candidate: None)
    with caplog.at_level("INFO", "beltlab"):
        assert queues_it_can_serve(["gpu"]) == ["gpu"]
    assert "Networks run on the GPU Tesla K80." in caplog.text


@pytest.fixture
def run_check(db, monkeypatch, capsys):
    monkeypatch.setattr(check, "start_django", lambda: None)
    return lambda: (check.run(Namespace()), capsys.readouterr().out)


def test_check_names_the_device_and_tries_it(run_check, monkeypatch):
    status, output = run_check()
    assert status == 0
    assert "device: ok, the processor" in output
    monkeypatch.setattr(NetworkRunner, "__call__", raising(GPU_ERRORS[2]))
    status, output = run_check()
    assert status == 1
    assert "cannot run the outline network: cuDNN error" in output


def test_check_fails_on_a_gpu_without_kernels(run_check, gpu_without_kernels):
    status, output = run_check()
    assert status == 1
    assert "device: There is the GPU Tesla K80, but it is not used" in output
