"""A quicker decoder for the JSON columns that a page reads a thousand of."""

import json
from typing import Any

import msgspec


class QuickDecoder(json.JSONDecoder):
    def __init__(self) -> None:
        """Set nothing up, since Django makes a new decoder for each value."""

    def decode(self, s: str, *args: Any) -> Any:
        return msgspec.json.decode(s)
