"""A result's fields, equal to those that a program reads from the command's JSON."""

import json
from collections.abc import Mapping
from typing import Any


def as_printed(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Give a copy in JSON's own types, such as a list for each pair."""
    printed: dict[str, Any] = json.loads(json.dumps(fields))
    return printed
