"""Where networks run, and in what precision."""

from functools import cache

import torch


@cache
def hardware() -> tuple[torch.device, torch.dtype]:
    """CUDA if there is a GPU; bfloat16 where the processor computes in it natively."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float32
    native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32
