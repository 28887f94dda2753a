"""How answers, summaries and tallies are kept in the database."""

import zlib
from typing import Any

import msgspec

from beltlab.estimates import format1
from beltlab.estimates.summaries import PeriodSummary
from beltlab.estimates.tallies import Tally
from beltlab.struct_fields import StructField
from estimators.files import packing
from estimators.values.answers import Answer, answer_from_json


class AnswerField(StructField[Answer]):
    def read(self, fields: dict[str, Any]) -> Answer:
        return answer_from_json(fields)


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
