"""Runs the command that the arguments name, and turns bad input into one line and status 2."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn

from beltlab.cli.arguments import parser
from beltlab.cli.console import prepare_console
from estimators.errors import BadInput

BAD_INPUT = 2
# A shell reports these for a process that was ended by SIGINT and by SIGPIPE.
INTERRUPTED = 130
BROKEN_PIPE = 141


def main() -> NoReturn:
    prepare_console()
    try:
        status = _run_command()
    except BadInput as error:
        one_line = " ".join(str(error).splitlines())
        print(f"beltlab: {one_line}", file=sys.stderr)
        status = BAD_INPUT
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        os._exit(BROKEN_PIPE)  # A normal exit would flush the output, and fail again.
    sys.exit(status)


def _run_command() -> int | None:
    """Give the command's exit status. Only its own module is imported, for a quick start."""
    arguments, unknown = parser().parse_known_args()
    if arguments.command == "test":
        arguments.pytest_arguments = unknown
    elif unknown:
        raise BadInput(f"Unknown argument {unknown[0]}. See 'beltlab {arguments.command} --help'.")
    module_name, function_name = arguments.run.split(":")
    module = f"beltlab.cli.{module_name}"
    if find_spec(module) is None:
        raise BadInput(
            f"Only the agent is installed here, and '{arguments.command}' needs all of Beltlab. "
            "Run it on the server, or install Beltlab from its source."
        )
    command = getattr(import_module(module), function_name)
    return command(arguments)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Send what the estimators log, such as warnings, to standard error."""
    log = logging.getLogger("estimators")
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
