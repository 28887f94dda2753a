"""How answers, summaries and tallies are kept in the database."""

import zlib
from typing import Any

import msgspec
from django.db.models.fields.json import KeyTransform

from beltlab.estimates import format1
from beltlab.estimates.short_answers import expanded, shortened
from beltlab.estimates.summaries import PeriodSummary
from beltlab.estimates.tallies import Tally
from beltlab.struct_fields import StructField
from estimators.files import packing
from estimators.values.answers import AmountAnswer, Answer, CurveAnswer, answer_from_json


class AnswerField(StructField[Answer]):
    """A refusal is a JSON object, whose reason SQL can read. A value is a short JSON string."""

    def read(self, fields: dict[str, Any]) -> Answer:
        return answer_from_json(fields)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        if value and value.startswith('"') and not isinstance(expression, KeyTransform):
            return expanded(value.strip('"'))
        return super().from_db_value(value, expression, connection)

    def get_prep_value(self, value: Any) -> Any:
        if isinstance(value, AmountAnswer | CurveAnswer):
            return shortened(value)
        return super().get_prep_value(value)


class SummaryField(StructField[PeriodSummary]):
    def read(self, fields: dict[str, Any]) -> PeriodSummary:
        return msgspec.convert(fields, PeriodSummary)

    def read_format_1(self, fields: dict[str, Any]) -> PeriodSummary:
        return format1.read_summary(fields)


def pack_tally(tally: Tally) -> bytes:
    return zlib.compress(packing.pack(tally), zlib.Z_BEST_SPEED)


def unpack_tally(stored: bytes | memoryview) -> Tally:
    """Read a tally, in any format so far."""
    data = zlib.decompress(stored)
    if packing.is_format_1(data):
        return format1.read_tally(data)
    return packing.unpack(data, Tally)
