"""Makes a command's output and its ways of being stopped the same on every system."""

import io
import signal
import sys


def prepare_console() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe or a file its old code page, which lacks most letters.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    for ctrl_break in signals_named("SIGBREAK"):
        signal.signal(ctrl_break, signal.default_int_handler)


def signals_named(*names: str) -> list[int]:
    """Give those of the signals that this system has."""
    return [getattr(signal, name) for name in names if hasattr(signal, name)]
