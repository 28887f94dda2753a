"""AGS4, the exchange format of ground investigations, reduced to plain tables."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

MOST_HEADINGS = 200
SNIFFED_ROWS = 100
COPPER_CAS = "7440-50-8"
COLUMNS = {
    "GRAT": {"sieve size": "GRAT_SIZE", "passing (%)": "GRAT_PERP"},
    "ERES": {"element": "ERES_NAME", "result": "ERES_RTXT", "unit": "ERES_RUNI"},
    "ELRG": {"element": "ELRG_NAME", "result": "ELRG_RTXT", "unit": "ELRG_RUNI"},
    "GCHM": {"element": "GCHM_CODE", "result": "GCHM_RESL", "unit": "GCHM_UNIT"},
}
"""For each group that is read, the plain table's columns and the headings that fill them."""

Record = dict[str, str]
"""A row's cells, by heading."""


@dataclass
class _Table:
    group: str
    header_row: int
    headings: list[str]
    units: Record = field(default_factory=dict)
    records: dict[int, Record] = field(default_factory=dict)
    """By row."""


def is_ags4(rows: list[list[str]]) -> bool:
    starts = [row[0].upper() for row in rows[:SNIFFED_ROWS] if row]
    return "GROUP" in starts and "HEADING" in starts


def is_ags3(rows: list[list[str]]) -> bool:
    return any(re.fullmatch(r"\*\*[A-Z]{4}", row[0]) for row in rows[:SNIFFED_ROWS] if row)


def as_plain_tables(rows: list[list[str]]) -> list[list[str]]:
    """Keep only the results, with the sample's code in the first column.

    Rows keep their numbers and columns their places, so that a problem names the file's own cell.
    """
    plain: list[list[str]] = [[] for _ in rows]
    for table in _tables(rows):
        columns = COLUMNS[table.group]
        # A heading that the file lacks is filled from others, after its last column.
        missing = [heading for heading in columns.values() if heading not in table.headings]
        headings = table.headings[1:] + missing
        titles = {heading: title for title, heading in columns.items()}
        if table.group == "GRAT" and table.units.get("GRAT_SIZE"):
            titles["GRAT_SIZE"] += f" ({table.units['GRAT_SIZE']})"

        plain[table.header_row] = ["sample", *(titles.get(heading, "") for heading in headings)]
        for row, code in _codes(table).items():
            cells = _result_cells(table, table.records[row])
            plain[row] = [code, *(cells.get(heading, "") for heading in headings)]
    return plain


def _tables(rows: list[list[str]]) -> list[_Table]:
    group = ""
    table = None
    tables = []
    for number, row in enumerate(rows):
        kind = row[0].upper() if row else ""
        if kind == "GROUP":
            group = "".join(row[1:2]).upper()
            table = None
        elif kind == "HEADING" and group in COLUMNS:
            table = _Table(group, number, [name.upper() for name in row[:MOST_HEADINGS]])
            tables.append(table)
        elif kind == "UNIT" and table:
            table.units = dict(zip(table.headings, row, strict=False))
        elif kind == "DATA" and table:
            table.records[number] = dict(zip(table.headings, row, strict=False))
    return tables


def _result_cells(table: _Table, record: Record) -> Record:
    """Give the cells that the plain table keeps, with what the record says elsewhere filled in."""
    columns = COLUMNS[table.group]
    cells = {heading: record.get(heading, "") for heading in columns.values()}
    if "unit" in columns and not cells[columns["unit"]]:
        cells[columns["unit"]] = table.units.get(columns["result"], "")
    if table.group in ("ERES", "ELRG"):
        cells[columns["element"]] = _determinand(table.group, record)
        cells[columns["result"]] = _reported_result(table.group, record)
    return cells


def _determinand(group: str, record: Record) -> str:
    """Give the name, which a record may leave to its CAS number."""
    name = record.get(f"{group}_NAME", "")
    if not name and COPPER_CAS in (record.get(f"{group}_CODE"), record.get(f"{group}_CASC")):
        return "Copper"
    return name


def _reported_result(group: str, record: Record) -> str:
    """Give the result as text, which a record may leave to a number, a qualifier and a flag."""
    result = record.get(f"{group}_RTXT", "")
    if not result:
        result = record.get(f"{group}_IQLF", "") + record.get(f"{group}_RVAL", "")
    is_undetected = record.get(f"{group}_DETF", "").upper() == "N"
    if is_undetected and result[:1].isdigit():
        return f"<{result}"
    return result


def _codes(table: _Table) -> dict[int, str]:
    """Give each row's code. Where a sample has curves of several specimens, it names the one."""
    codes = {row: _sample_code(record) for row, record in table.records.items()}
    if table.group != "GRAT":
        return codes
    specimens = {row: _specimen(record) for row, record in table.records.items()}
    specimens_by_code = defaultdict(set)
    for row, code in codes.items():
        specimens_by_code[code].add(specimens[row])
    for row, code in codes.items():
        if len(specimens_by_code[code]) > 1:
            codes[row] = _joined(code, "specimen", specimens[row])
    return codes


def _sample_code(record: Record) -> str:
    """Give the sample's own id or, without one, where it is from, such as 'BH01 1.20 m B4'."""
    if record.get("SAMP_ID"):
        return record["SAMP_ID"]
    depth = f"{record['SAMP_TOP']} m" if record.get("SAMP_TOP") else ""
    reference = record.get("SAMP_REF", "")
    if not reference[:1].isalpha():
        reference = record.get("SAMP_TYPE", "") + reference
    return _joined(record.get("LOCA_ID", ""), depth, reference)


def _specimen(record: Record) -> str:
    return _joined(record.get("SPEC_REF", ""), record.get("SPEC_DPTH", ""))


def _joined(*words: str) -> str:
    return " ".join(word for word in words if word)
