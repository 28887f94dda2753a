"""A TOML file as an editor on Windows saves it, and as people write Windows' paths in it."""

import codecs
import re
import tomllib
from typing import Any

from estimators.errors import BadInput

PATH_KEYS = ("source", "spool", "pattern")
USE_SINGLE_QUOTES = r"Put a path with backslashes in single quotes, as in 'C:\Users\camera'."
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


def parse_toml(data: bytes) -> dict[str, Any]:
    text = _decoded(data)
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        has_quoted_backslash = re.search(r'= *"[^"\n]*\\', text)
        advice = f" {USE_SINGLE_QUOTES}" if has_quoted_backslash else ""
        raise BadInput(f"This is no TOML file: {error}.{advice}") from None
    _check_paths(settings)
    return settings


def _decoded(data: bytes) -> str:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("This is no TOML file in UTF-8. Save it with that encoding.") from None


def _check_paths(value: object, key: str = "") -> None:
    r"""Refuse "D:\new\frames", which is valid TOML but holds a line feed and a form feed."""
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            _check_paths(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            _check_paths(inner, key)
    elif key in PATH_KEYS and CONTROL_CHARACTER.search(str(value)):
        raise BadInput(f"A backslash in `{key}` was read as an escape. {USE_SINGLE_QUOTES}")
