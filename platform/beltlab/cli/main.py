"""Runs the command that the arguments name, and turns bad input into one line and status 2."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

from beltlab.cli.arguments import parser
from estimators.errors import BadInput

BAD_INPUT = 2


def main() -> NoReturn:
    try:
        arguments, rest = parser().parse_known_args()
        if arguments.command == "test":
            arguments.pytest_arguments = rest
        elif rest:
            raise BadInput(f"Unknown argument {rest[0]}. See 'beltlab {arguments.command} --help'.")
        module, function = arguments.run.split(":")
        status = getattr(import_module(f"beltlab.cli.{module}"), function)(arguments)
    except BadInput as error:
        print("beltlab:", *str(error).splitlines(), file=sys.stderr)
        status = BAD_INPUT
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os._exit(141)
    sys.exit(status)


@contextmanager
def showing_progress() -> Iterator[None]:
    """The estimators' progress goes to standard error."""
    log, handler = logging.getLogger("estimators"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
