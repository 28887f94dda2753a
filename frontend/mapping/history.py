"""The mappings that the screen has shown before. The form carries them, the latest last."""

import msgspec
from msgspec import Struct

from beltlab.lab_reader.mapping import MAX_MAPPING_BYTES, Mapping

MOST_KEPT = 20


class Earlier(Struct, frozen=True):
    mapping: Mapping
    shown: int
    """The index of the table that was in view."""
    row: int | None = None
    """The row whose use was then chosen, if nothing else was."""


History = tuple[Earlier, ...]


def parse_history(text: str) -> History:
    history: History = msgspec.json.decode(text, type=History)
    return history


def history_json(history: History) -> str:
    """Give as much of it as a form can send."""
    kept = history[-MOST_KEPT:]
    while len(encoded := msgspec.json.encode(kept)) > MAX_MAPPING_BYTES:
        kept = kept[1:]
    return encoded.decode()
