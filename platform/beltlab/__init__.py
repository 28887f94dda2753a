"""Mass, particle size and copper content from plant cameras. See docs/python.md.

Every process of a site and of an agent imports this, so each name is loaded only when it is used.
docs/architecture.md lists the platform's apps.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__all__ = [
    "BadInput",
    "Estimate",
    "Estimates",
    "LabFile",
    "LabResult",
    "TrainedModel",
    "estimate",
    "read_lab",
    "train",
]

_MODULE_BY_NAME = {
    "BadInput": "estimators.errors",
    "Estimate": "beltlab.library.estimates",
    "Estimates": "beltlab.library.estimates",
    "LabFile": "beltlab.library.lab_files",
    "LabResult": "beltlab.library.lab_files",
    "TrainedModel": "beltlab.library.trained_models",
    "estimate": "beltlab.library.estimating",
    "read_lab": "beltlab.library.lab_files",
    "train": "beltlab.library.training",
}

if TYPE_CHECKING:
    from beltlab.library.estimates import Estimate, Estimates
    from beltlab.library.estimating import estimate
    from beltlab.library.lab_files import LabFile, LabResult, read_lab
    from beltlab.library.trained_models import TrainedModel
    from beltlab.library.training import train
    from estimators.errors import BadInput
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'beltlab' has no attribute '{name}'")
        module = _MODULE_BY_NAME[name]
        if module.startswith("beltlab.library") and not find_spec("beltlab.library"):
            raise ImportError(
                f"beltlab.{name} needs all of Beltlab, and this is only its agent. "
                "Install Beltlab in another environment."
            )
        return getattr(import_module(module), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
