"""Finding tables of masses."""

from collections.abc import Iterator

from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.language.words import Meaning, meaning
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.proposing.describing import describe
from beltlab.lab_reader.proposing.drafts import Draft
from beltlab.lab_reader.proposing.outlines import is_mostly_numbers, wide_draft
from beltlab.lab_reader.sense import GRAMS_IN
from beltlab.lab_reader.views import View


def weighing_drafts(view: View) -> Iterator[Draft | None]:
    for row, cells in enumerate(view.rows):
        texts = [(column, text) for column, text in enumerate(cells, 1) if not is_numeric(text)]
        columns = [column for column, text in texts if _heads_masses(meaning(text))]
        if columns and not is_mostly_numbers(view, row):
            yield _weighings(view, row, columns)


def _heads_masses(said: Meaning) -> bool:
    if said.topic in ("", "unit only"):
        return said.unit in GRAMS_IN
    return said.topic in ("mass", "net", "gross", "tare") and said.unit in ("", *GRAMS_IN)


def _weighings(view: View, row: int, seeds: list[int]) -> Draft | None:
    draft = wide_draft(view, row, seeds)
    if draft is None:
        return None
    columns = [column for column in draft.free_columns if _heads_masses(draft.said(column))]
    columns = [column for column in columns if draft.holds_values(column)]
    # Of a wet and a dry mass, the wet one is what the camera saw.
    columns.sort(key=lambda column: draft.said(column).basis == "dry")
    by_topic: dict[str, int] = {}
    for column in columns:
        by_topic.setdefault(draft.said(column).topic, column)

    chosen = {}
    if "gross" in by_topic and "tare" in by_topic:
        chosen = {Role.GROSS: by_topic["gross"], Role.TARE: by_topic["tare"]}
    if "net" in by_topic:
        chosen[Role.MASS] = by_topic["net"]
    for topic in ("mass", "unit only", "gross", ""):
        if topic in by_topic and not chosen:
            chosen[Role.GROSS if topic == "gross" else Role.MASS] = by_topic[topic]
    if not chosen:
        return None

    for role, column in chosen.items():
        draft.give(column, role, draft.said(column).unit)
    main = chosen.get(Role.MASS) or chosen[Role.GROSS]
    units = {draft.said(column).unit for column in chosen.values()} - {""}
    units = units or {title.unit for title in draft.titles if title.unit in GRAMS_IN}
    draft.set(basis=draft.said(main).basis, unit=units.pop() if len(units) == 1 else "")
    if "net" not in by_topic and (len(columns) > len(chosen) or not draft.said(main).topic):
        draft.doubt(f"The masses are taken from {draft.name(main)}.")
    for column in draft.free_columns:
        topic = draft.said(column).topic
        if topic in ("starts", "ends") and ":" in "".join(draft.texts(column)):
            draft.give(column, Role(topic))
    describe(draft)

    # A test that was not understood must not pass for a weighing.
    other_numbers = [column for column in draft.free_columns if draft.holds_values(column)]
    has_sieves = any(size_label(text) for text in view.row(row))
    if len(draft.rows) == 1 or len(other_numbers) > 2 or has_sieves:
        draft.doubt("This is taken for a table of masses. It may be part of another test.")
    return draft
