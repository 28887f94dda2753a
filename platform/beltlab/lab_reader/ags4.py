"""AGS4, the exchange format of ground investigations, reduced to plain tables."""

import re
from collections import defaultdict

MOST_HEADINGS = 200
COPPER_CAS = "7440-50-8"
HEADINGS = {
    "GRAT": {"GRAT_SIZE": "sieve size", "GRAT_PERP": "passing"},
    "ERES": {"ERES_NAME": "element", "ERES_RTXT": "result", "ERES_RUNI": "unit"},
    "GCHM": {"GCHM_CODE": "element", "GCHM_RESL": "result", "GCHM_UNIT": "unit"},
}


def is_ags4(rows: list[list[str]]) -> bool:
    starts = [row[0].upper() for row in rows[:100] if row]
    return "GROUP" in starts and "HEADING" in starts


def is_ags3(rows: list[list[str]]) -> bool:
    return any(re.fullmatch(r"\*\*[A-Z]{4}", row[0]) for row in rows[:100] if row)


def as_plain_tables(rows: list[list[str]]) -> list[list[str]]:
    """Rows keep their numbers and columns their places. The first column gets the sample's code."""
    plain: list[list[str]] = []
    wanted: dict[str, str] = {}
    header: list[str] = []
    specimens: dict[str, dict[tuple[str, str], list[list[str]]]] = defaultdict(dict)
    group = ""
    for row in rows:
        kind = row[0].upper() if row else ""
        if kind == "GROUP":
            group = "".join(row[1:2]).upper()
            wanted, header = HEADINGS.get(group, {}), []
        elif kind == "HEADING":
            header = [name.upper() for name in row[:MOST_HEADINGS]]
        cells = dict(zip(header, row, strict=False))
        if group == "ERES" and kind == "DATA":
            cells |= _eres_defaults(cells)
        if wanted and kind == "HEADING":
            line = ["sample", *(wanted.get(name, "") for name in header[1:])]
        elif wanted and kind in ("UNIT", "DATA"):
            line = [cells.get(name, "") if name in wanted else "" for name in header]
        else:
            line = []
        if line and kind == "DATA":
            line[0] = _code(cells)
            if group == "GRAT":
                specimen = (cells.get("SPEC_REF", ""), cells.get("SPEC_DPTH", ""))
                specimens[line[0]].setdefault(specimen, []).append(line)
        plain.append(line)
    for code, of_sample in specimens.items():
        for specimen, lines in of_sample.items() if len(of_sample) > 1 else ():
            for line in lines:
                line[0] = " ".join(filter(None, [code, "specimen", *specimen]))
    return plain


def _eres_defaults(cells: dict[str, str]) -> dict[str, str]:
    """A row may give only its determinand's CAS number, and only the number with its qualifier."""
    number = cells.get("ERES_IQLF", "") + cells.get("ERES_RVAL", "")
    by_cas = "Copper" if cells.get("ERES_CODE") == COPPER_CAS else ""
    return {
        "ERES_NAME": cells.get("ERES_NAME") or by_cas,
        "ERES_RTXT": cells.get("ERES_RTXT") or number,
    }


def _code(cells: dict[str, str]) -> str:
    """The sample's own id or, without one, where it is from, such as 'BH01 1.20 m B4'."""
    depth = f"{cells['SAMP_TOP']} m" if cells.get("SAMP_TOP") else ""
    reference = cells.get("SAMP_REF", "")
    reference = reference if reference[:1].isalpha() else cells.get("SAMP_TYPE", "") + reference
    parts = [cells.get("LOCA_ID", ""), depth, reference]
    return cells.get("SAMP_ID") or " ".join(filter(None, parts))
