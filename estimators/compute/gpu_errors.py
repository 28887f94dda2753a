"""Telling a failure of the GPU from one of the work, without loading torch."""

import os
import re
import sys

WITHOUT_GPU = {"CUDA_VISIBLE_DEVICES": ""}
"""A process that starts with these variables sees no GPU."""

# torch raises the errors of cuDNN, cuBLAS and the driver as a plain `RuntimeError`.
LIBRARY_ERROR = re.compile(r"CUDA (driver )?error|cuDNN|CUDNN_|CUBLAS_|unable to find an engine")


def is_gpu_error(error: BaseException) -> bool:
    """Tell whether the GPU is the cause. It never is in a process that is kept from all GPUs."""
    torch = sys.modules.get("torch")
    if torch is None or WITHOUT_GPU.items() <= os.environ.items():
        return False
    own_types = (
        torch.AcceleratorError,
        torch.OutOfMemoryError,
        torch.cuda.CudaError,
        torch.cuda.DeferredCudaCallError,
    )
    if isinstance(error, own_types):
        return True
    return isinstance(error, RuntimeError) and bool(LIBRARY_ERROR.search(str(error)))
