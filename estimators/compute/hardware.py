"""Where networks run, and in what precision."""

from functools import cache
from typing import NamedTuple

import torch


class Hardware(NamedTuple):
    device: torch.device
    dtype: torch.dtype


@cache
def hardware() -> Hardware:
    """Choose the device and the precision: a GPU if there is one, and bfloat16 if it is native."""
    if torch.cuda.is_available():
        device = torch.device("cuda")
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device = torch.device("cpu")
        has_bfloat16 = _processor_has_bfloat16()
    if has_bfloat16:
        return Hardware(device, torch.bfloat16)
    return Hardware(device, torch.float32)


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
