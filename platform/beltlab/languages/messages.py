"""A sentence with its values, which is worded only when its reader's language is known.

Messages are stored, so a new field needs a default.
"""

from datetime import date, datetime
from string import Formatter
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import msgspec
from django.utils.translation import gettext
from msgspec import Struct

from beltlab.languages import dates
from beltlab.languages.catalogue import ENGLISH, active_language, speaking
from beltlab.languages.numbers import listed, written
from beltlab.languages.recognising import translated
from beltlab.struct_fields import StructField


class Day(Struct, frozen=True, tag="day"):
    day: date

    def __str__(self) -> str:
        return dates.day_in_words(self.day)


class Moment(Struct, frozen=True, tag="moment"):
    time: datetime
    time_zone: str
    has_seconds: bool = False

    def __str__(self) -> str:
        local = self.time.astimezone(ZoneInfo(self.time_zone))
        if self.has_seconds:
            return dates.second_with_zone(local)
        return dates.minute_with_zone(local)


class English(Struct, frozen=True, tag="english"):
    """Beltlab's own words that were finished in English, such as a refusal's reason."""

    text: str

    def __str__(self) -> str:
        return translated(self.text)


Value: TypeAlias = "str | int | float | tuple[float, ...] | Day | Moment | English | Message | None"
"""A `str` is a user's text, such as a name, and is never translated."""


class Message(Struct, frozen=True, tag="message"):
    text: str
    """In English, with named placeholders. A number's may have a format: `{size:.1f}`."""
    values: "dict[str, Value]" = {}

    def __str__(self) -> str:
        return _LocalFormatter().format(gettext(self.text), **self.values)

    @property
    def in_english(self) -> str:
        with speaking(ENGLISH):
            return str(self)


def phrase(text: str, /, **values: Value) -> Message:
    """Make a message, and mark its text for translation."""
    return Message(text, values)


def joined(*sentences: Message | English | None) -> Message:
    """Put the sentences in a row, without those that are missing or empty."""
    present = [sentence for sentence in sentences if sentence and sentence.text]
    values: dict[str, Value] = {f"part{index}": part for index, part in enumerate(present)}
    return Message(" ".join(f"{{{name}}}" for name in values), values)


class _LocalFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, tuple):
            return listed(value)
        if isinstance(value, float) or (isinstance(value, int) and format_spec):
            return written(value, format_spec or "g")
        text = str(value)
        if format_spec == "lower" and active_language() == ENGLISH:
            # In the middle of a sentence. A German noun would keep its capital.
            return text[:1].lower() + text[1:]
        return text


class MessageField(StructField[Message | None]):
    def read(self, fields: dict[str, Any]) -> Message:
        return msgspec.convert(fields, Message)
