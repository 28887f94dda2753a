"""For the JSON columns that a page reads a thousand of."""

import json
from typing import Any

import msgspec


class QuickDecoder(json.JSONDecoder):
    def __init__(self) -> None:
        """Django makes one for each value, so it sets nothing up."""

    def decode(self, s: str, *args: Any) -> Any:
        return msgspec.json.decode(s)
