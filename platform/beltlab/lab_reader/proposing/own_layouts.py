"""The headers that describe themselves: the plain files, templates, exports and AGS4."""

import re

from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.mapping import Role, Table
from beltlab.lab_reader.proposing.assay_tables import qualifies_copper
from beltlab.lab_reader.proposing.describing import give_facts, give_title_cells
from beltlab.lab_reader.proposing.drafts import SAMPLED_ROWS, Draft
from beltlab.lab_reader.views import View
from estimators.files.delimited import column_name

TEMPLATE_SIEVES_MM = (45, 31.5, 22.4, 16, 11.2, 8, 5.6, 4, 2, 1, 0.5, 0.063)
_RETAINED = [f"retained on {size_mm} mm (g)" for size_mm in TEMPLATE_SIEVES_MM]
TEMPLATES = {
    "sieve-passing": ["sample", "sampled_at", "sieve_mm", "passing_pct"],
    "sieve-masses": [
        *("sample", "sampled_at", "dry mass (g)", "mass after washing (g)"),
        *(*_RETAINED, "pan (g)"),
    ],
    "scale": ["sample", "sampled_at", "gross_kg", "tare_kg", "moisture_pct"],
    "spectrograph": ["sample", "sampled_on", "burn", "Cu %", "Zn %", "Pb %", "Sn %"],
}
"""The header of each empty table that a lab can download, by its name."""

OWN_HEADINGS = {
    "sample": (Role.SAMPLE, ""),
    "starts_at": (Role.STARTS, ""),
    "ends_at": (Role.ENDS, ""),
    "sieve_mm": (Role.SIZE, "mm"),
    "passing_pct": (Role.PASSING, "pct"),
    "mass_g": (Role.MASS, "g"),
    "copper_pct": (Role.COPPER, "pct"),
    "gross_kg": (Role.GROSS, "kg"),
    "tare_kg": (Role.TARE, "kg"),
    "cu_pct": (Role.COPPER, "pct"),
    "pan_g": (Role.RETAINED, "g"),
}
"""The role and the unit of each, by its `column_name`."""
NEEDED_HEADINGS = (
    {"sieve_mm", "passing_pct"},
    {"mass_g", "copper_pct"},
    {"copper_pct"},
    {"mass_g"},
    {"sampled_at", "gross_kg", "tare_kg"},
    {"sampled_on", "burn", "cu_pct"},
    {"sampled_at", "dry_mass_g", "pan_g"},
)
"""With `sample`, each set makes a header Beltlab's own."""
AGS_ROLES = {
    "sample": Role.SAMPLE,
    "size": Role.SIZE,
    "passing": Role.PASSING,
    "element": Role.ELEMENT,
    "value": Role.CONTENT,
    "unit": Role.UNIT,
}
_RETAINED_HEADING = re.compile(r"retained_on_[\d.]+_mm_g")


def own_drafts(view: View) -> list[Draft]:
    """Find them anywhere in a sheet. A header that comes again needs no table of its own."""
    drafts = {}
    for row, cells in enumerate(view.rows):
        has_sample = "sample" in cells or "Sample" in cells or "SAMPLE" in cells
        if has_sample and tuple(cells) not in drafts:
            make = _ags_draft if view.grid.is_self_describing else _own_draft
            drafts[tuple(cells)] = make(view, row)
    found = [draft for draft in drafts.values() if draft]
    if found and found[0].table.header_rows[0] > 1 and not view.grid.is_self_describing:
        give_title_cells(found[0])
    return found


def _ags_draft(view: View, row: int) -> Draft:
    """Take a group of an AGS4 file, as `ags4.py` has headed it."""
    table = Table(sheet=view.grid.name, header_rows=(row,), first_row=row + 1, columns=())
    draft = Draft(view, table, [row + 1], code_evidence=3)
    for column, text in enumerate(view.row(row), 1):
        said = meaning(text)
        if said.topic in AGS_ROLES:
            draft.give(column, AGS_ROLES[said.topic], said.unit)
    return draft


def _own_draft(view: View, row: int) -> Draft | None:
    names = [column_name(text) for text in view.row(row)]
    needed = next((each for each in NEEDED_HEADINGS if each <= set(names)), None)
    if needed is None:
        return None
    table = Table(sheet=view.grid.name, header_rows=(row,), first_row=row + 1, columns=())
    draft = Draft(view, table, list(range(row + 1, min(row + SAMPLED_ROWS, len(view.rows)))))
    units = [text for text in view.row(row + 1) if text]
    if units and all(meaning(text).topic == "unit only" for text in units):
        draft.set(header_rows=(row, row + 1), first_row=row + 2)
    is_worksheet = "pan_g" in needed
    is_assay = bool(needed & {"copper_pct", "cu_pct"})
    draft.set(strict=not is_worksheet and needed != {"mass_g", "copper_pct"})
    draft.set(size_row=row if is_worksheet else None, codes_carry_down="sieve_mm" in needed)

    for column, name in enumerate(names, 1):
        said = meaning(view.at(row, column))
        if name in (*needed, "sample", "starts_at", "ends_at") and name in OWN_HEADINGS:
            role, unit = OWN_HEADINGS[name]
            below = meaning(view.at(row + 1, column))
            if names.count(name) > 1 or (
                below.topic == "unit only" and unit not in ("", below.unit)
            ):
                return None
            draft.give(column, role, unit)
        elif is_worksheet and _RETAINED_HEADING.fullmatch(name):
            draft.give(column, Role.RETAINED, "g")
        elif is_assay and said.topic == "content" and not said.is_copper:
            draft.give(column, Role.OTHER_ELEMENT, said.unit)
        elif is_assay and qualifies_copper(draft, column):
            draft.give(column, Role.QUALIFIER)
        elif name not in needed and _may_change_the_result(view.at(row, column), needed):
            return None
    give_facts(draft)
    if any(_qualifies_the_result(view.at(row, column), needed) for column in draft.free_columns):
        return None
    draft.code_evidence = 3
    return draft


def _qualifies_the_result(heading: str, needed: set[str]) -> bool:
    """Tell whether a column that has found no role says too much to be ignored."""
    said = meaning(heading)
    return (
        said.is_copper
        or said.topic in ("status", "unit")
        or (said.topic == "net" and "gross_kg" in needed)
    )


def _may_change_the_result(heading: str, needed: set[str]) -> bool:
    """Beside sieves or copper, a column of masses is only a part of that test."""
    said = meaning(heading)
    if "mass_g" in needed:
        has_sizes = size_label(heading) is not None or (said.names_sizes and said.unit)
        return bool(has_sizes) or said.topic in ("passing", "retained", "content", "tare", "net")
    return "pan_g" in needed and size_label(heading) is not None
