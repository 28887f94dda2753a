"""How verdicts and agreements are kept in the database."""

from typing import Any

import msgspec

from beltlab.products.verdict_values import Verdict
from beltlab.quality import format1
from beltlab.quality.findings import AgreementGist
from beltlab.struct_fields import StructField


class VerdictField(StructField[Verdict | None]):
    def read(self, fields: dict[str, Any]) -> Verdict:
        return msgspec.convert(fields, Verdict)

    def read_format_1(self, fields: dict[str, Any]) -> Verdict:
        return format1.read_verdict(fields)


class AgreementField(StructField[AgreementGist | None]):
    def read(self, fields: dict[str, Any]) -> AgreementGist:
        return msgspec.convert(fields, AgreementGist)
