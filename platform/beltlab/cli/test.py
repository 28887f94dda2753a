"""`beltlab test`: pytest, from the root of the checkout."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from estimators.errors import BadInput


def run(arguments: Namespace) -> None:
    root = Path(__file__).parents[3]
    if not (root / "manage.py").exists():
        raise BadInput("The tests are not installed. Run 'python3 manage.py test' in a checkout.")
    os.chdir(root)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "pytest", *arguments.pytest_arguments])
