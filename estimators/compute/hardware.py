"""Where networks run, and in what precision."""

import logging
from functools import cache
from typing import NamedTuple

import torch

# Under this name a server's log has the device, and the command line shows only warnings.
log = logging.getLogger("beltlab.hardware")

TRIAL_SIDE_PX = 8


class Hardware(NamedTuple):
    device: torch.device
    dtype: torch.dtype

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def name(self) -> str:
        if self.is_gpu:
            return f"the GPU {torch.cuda.get_device_name(self.device)}"
        return f"the processor ({torch.backends.cpu.get_cpu_capability()})"


@cache
def hardware() -> Hardware:
    """Choose the device and the precision: a GPU if one works, and bfloat16 if it is native."""
    if gpu_fault():
        log.warning("%s", gpu_fault())
    if torch.cuda.is_available() and not gpu_fault():
        chosen = _gpu()
    else:
        chosen = _with_precision("cpu", _processor_has_bfloat16())
    log.info("Networks run on %s.", chosen.name)
    return chosen


@cache
def gpu_fault() -> str:
    """Try the GPU, and say why it cannot be used. Gives "" if it works, or if there is none.

    torch calls a GPU available even if it has no kernels for it, or the GPU has no memory left.
    """
    if not torch.cuda.is_available():
        return ""
    name = "a GPU"
    try:
        gpu = _gpu()
        name = gpu.name
        _try_convolution(gpu)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        return f"There is {name}, but it is not used: {cause}. Check its driver and torch's build."
    return ""


def _gpu() -> Hardware:
    return _with_precision("cuda", torch.cuda.is_bf16_supported(including_emulation=False))


def _with_precision(device: str, has_bfloat16: bool) -> Hardware:
    return Hardware(torch.device(device), torch.bfloat16 if has_bfloat16 else torch.float32)


def _try_convolution(candidate: Hardware) -> None:
    shape = (1, 1, TRIAL_SIDE_PX, TRIAL_SIDE_PX)
    ones = torch.ones(shape, device=candidate.device, dtype=candidate.dtype)
    # Fetching the result waits for the GPU, which reports its errors only then.
    if torch.conv2d(ones, ones).item() != TRIAL_SIDE_PX**2:
        raise RuntimeError("it computes wrong sums")


def _processor_has_bfloat16() -> bool:
    # ATEN_CPU_CAPABILITY can hold torch below what the processor has.
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def computes_in_int8() -> bool:
    """Tell whether the outline networks run on a processor that is quickest in 8-bit integers."""
    if hardware().device.type != "cpu":
        return False
    has_avx2 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return has_avx2 and torch.backends.mkldnn.is_available()
