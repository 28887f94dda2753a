"""Where networks run, and in what precision."""

from functools import cache

import torch


@cache
def hardware() -> tuple[torch.device, torch.dtype]:
    """CUDA if there is a GPU; bfloat16 where the processor computes in it natively."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float32
    # ATEN_CPU_CAPABILITY can hold torch below what the processor has.
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    native = uses_avx512 and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32


def computes_in_int8() -> bool:
    """Whether the outline networks run on a processor that is quickest in 8-bit integers."""
    has_avx2 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return hardware()[0].type == "cpu" and has_avx2 and torch.backends.mkldnn.is_available()
