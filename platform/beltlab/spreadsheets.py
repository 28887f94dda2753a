"""Tables as files that open properly in Excel, where users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime

from estimators.errors import BadInput


class Below(float):
    """A limit that the true value lies below."""


Value = str | float | date | datetime | None
Rows = Iterable[Sequence[Value]]
"""The header first. A time is the plant's wall clock, without a zone."""

FORMATS = {
    "xlsx": "Excel workbook",
    "csv": "CSV with commas and decimal points",
    "de.csv": "CSV with semicolons and decimal commas",
}
MOST_XLSX_ROWS = 1_048_576
_TAKEN_FOR_A_NUMBER = re.compile(
    r"[\d.,:/ -]*\d([Ee][-+]?\d+)?%?|(?i:\d+[-. /][a-zä]{3}|[a-zä]{3}[-. /]\d+)"
)


def write(extension: str, sheets: Mapping[str, Rows]) -> bytes:
    """In a CSV file, several tables follow each other with an empty row between them."""
    if extension == "xlsx":
        return _workbook(sheets)
    out, mark = io.StringIO(), "," if extension == "de.csv" else "."
    writer = csv.writer(out, delimiter=";" if mark == "," else ",")
    for index, rows in enumerate(sheets.values()):
        writer.writerows([[]] * bool(index))
        writer.writerows([_as_text(value, mark) for value in row] for row in rows)
    return out.getvalue().encode("utf-8-sig")


def _as_text(value: Value, mark: str) -> str:
    if isinstance(value, str):
        if value.lstrip()[:1] in ("=", "+", "-", "@", "'") or value[:1] in ("\t", "\r"):
            return f"'{value}"
        # Excel would make 7 of 007, and a date of 1-2.
        mangled = _TAKEN_FOR_A_NUMBER.fullmatch(value) and not re.fullmatch(r"[1-9]\d{0,10}", value)
        return f'="{value}"' if mangled else value
    if isinstance(value, Below):
        return f"<{_as_text(float(value), mark)}"
    if isinstance(value, float):
        # With exactly three decimals, the mark could be a thousands separator.
        return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", f"{value:.15g}").replace(".", mark)
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return "" if value is None else str(value)


def _workbook(sheets: Mapping[str, Rows]) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True})
        days, times = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, 200, 19)
            for number, row in enumerate(rows):
                if number == MOST_XLSX_ROWS:
                    raise BadInput("That is more rows than Excel holds. Choose a shorter period.")
                for column, value in enumerate(row):
                    if isinstance(value, Below):
                        sheet.write_string(number, column, _as_text(value, "."))
                    elif isinstance(value, str) and value:
                        sheet.write_string(number, column, value, None if number else bold)
                    elif isinstance(value, date):
                        style = times if isinstance(value, datetime) else days
                        sheet.write_datetime(number, column, value, style)
                    elif isinstance(value, int | float):
                        sheet.write_number(number, column, value)
    return out.getvalue()
