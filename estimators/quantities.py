"""Finds the quantities: each folder of `estimators/` that has a `quantity.py`.

`mass/quantity.py` defines `MASS`, and so on. Nothing else lists them.
"""

from importlib import import_module
from pathlib import Path

from estimators.quantity import Quantity


def _find_quantities() -> list[Quantity]:
    found = []
    for file in Path(__file__).parent.glob("*/quantity.py"):
        name = file.parent.name
        module = import_module(f"estimators.{name}.quantity")
        found.append(getattr(module, name.upper()))
    return sorted(found, key=lambda quantity: quantity.position)


QUANTITIES: dict[str, Quantity] = {quantity.name: quantity for quantity in _find_quantities()}
"""By name, in the order of their positions."""
