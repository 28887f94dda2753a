"""A report's content. A number is rounded once, here, so every form of it shows the same."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from beltlab import spreadsheets
from beltlab.estimates.summaries import CurveSummary, LargestStone
from beltlab.products.limits import size_as_shown
from beltlab.reports import links
from beltlab.reports.charts.parts import Chart
from beltlab.reports.wording import NOTHING, beyond, decimals_for, decimals_of_tonnes
from estimators.errors import BadInput


class Cell(NamedTuple):
    value: Any
    """Text, a number, a time in the plant's zone, a range's two ends, or None."""
    text: str
    link: str = ""
    style: str = ""
    """Of a verdict: good, bad or open."""


EMPTY = Cell(None, NOTHING)


def words(value: object, link: str = "", style: str = "") -> Cell:
    return Cell(str(value), str(value), link, style) if value else Cell(None, "")


def amount(
    value: float | None, link: str = "", decimals: int | None = None, sign: str = ""
) -> Cell:
    if value is None:
        return EMPTY
    decimals = decimals_for(value) if decimals is None else decimals
    text = f"{value:{sign}z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")
    return Cell(round(value, decimals) if decimals else round(value), text, link)


def exact(value: float | None, link: str = "") -> Cell:
    """A sieve, or a size that has been rounded already."""
    return EMPTY if value is None else Cell(value, f"{value:g}", link)


def in_tonnes(value: float | None, link: str = "") -> Cell:
    return amount(value, link, decimals_of_tonnes(value or 0))


def size(curve: CurveSummary | None, x: int, link: str = "") -> Cell:
    """Show Dx of a period's curve, if it has one."""
    if curve is None:
        return EMPTY
    size_mm = curve.size_mm(x)
    if size_mm:
        return exact(size_mm, link)
    return words(beyond(curve.sieves_mm, curve.value, x), link)


def largest(stone: LargestStone | None, limit_mm: float | None = None) -> Cell:
    """Show a period's largest stone, which leads to its frame."""
    if stone is None:
        return EMPTY
    return exact(size_as_shown(stone.size_mm, limit_mm), links.frame(stone.frame_id))


def between(ends: Sequence[float] | None, decimals: int | None = None, sign: str = "") -> Cell:
    if not ends:
        return EMPTY
    low, high = (amount(end, "", decimals, sign) for end in ends)
    return Cell((low.value, high.value), _("{low} to {high}").format(low=low.text, high=high.text))


def moment(time: datetime | None, zone: tzinfo, link: str = "", clock: bool = True) -> Cell:
    if time is None:
        return EMPTY
    there = time.astimezone(zone).replace(microsecond=0)
    if not clock:
        return Cell(there, f"{there:%a %-d %b %Y}", link)
    is_repeated = there.utcoffset() != there.replace(fold=1 - there.fold).utcoffset()
    return Cell(there, f"{there:%-d %b %Y, %H:%M}" + f" {there:%Z}" * is_repeated, link)


class Column(NamedTuple):
    name: str
    look: str = "n"
    """Classes for its cells: n for a number, and camera or lab for whose it is."""
    is_range: bool = False


def label(name: str) -> Column:
    return Column(name, "")


def span(name: str) -> Column:
    return Column(name, is_range=True)


@dataclass(frozen=True)
class Table:
    """Its rows are made when they are asked for, since a page shows only the first few."""

    key: str
    title: str
    columns: Sequence[Column]
    items: Sequence[Any]
    row: Callable[[Any], Sequence[Cell]] = list
    note: str = ""
    is_shown_whole: bool = False
    """For a short table whose last rows matter as much as its first, such as coarse sieves."""

    def rows(self, start: int = 0, stop: int | None = None) -> list[Sequence[Cell]]:
        return [self.row(item) for item in self.items[start:stop]]

    def as_sheet(self) -> Iterator[list[spreadsheets.Value]]:
        ends = (_("from"), _("to"))
        yield [
            name
            for c in self.columns
            for name in ([f"{c.name}, {end}" for end in ends] if c.is_range else [c.name])
        ]
        for item in self.items:
            yield [
                value.replace(tzinfo=None) if isinstance(value, datetime) else value
                for column, cell in zip(self.columns, self.row(item), strict=True)
                for value in ((cell.value or (None, None)) if column.is_range else [cell.value])
            ]

    def as_json(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "title": self.title,
            "columns": [column.name for column in self.columns],
            "rows": [[cell.value for cell in row] for row in self.rows()],
        }


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    link: str = ""
    """To the lead's evidence."""
    verdicts: Sequence[tuple[str, str]] = ()
    """Each a style and its words."""
    notes: Sequence[str] = ()
    note_links: Mapping[str, str] = field(default_factory=dict)
    """To the evidence of some of the notes, by their words."""
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()

    @property
    def linked_notes(self) -> list[Cell]:
        return [words(note, self.note_links.get(note, "")) for note in self.notes]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    simulated: bool
    sections: Sequence[Section] = field(default_factory=list)

    @property
    def tables(self) -> dict[str, Table]:
        return {table.key: table for section in self.sections for table in section.tables}

    def table(self, key: str) -> Table:
        if key not in self.tables:
            raise BadInput(_("This report has no such table."))
        return self.tables[key]

    def as_file(self, extension: str, key: str = "") -> bytes:
        """One table or, without a key, all of them."""
        tables = [self.table(key)] if key else self.tables.values()
        sheets: dict[str, spreadsheets.Rows] = {
            table.key[:31]: table.as_sheet() for table in tables
        }
        if not key:
            sheets = {"report": list(self._contents())} | sheets
        if self.simulated:
            sheets["simulated"] = [[_("Simulated data.")]]
        return spreadsheets.write(extension, sheets)

    def _contents(self) -> Iterator[list[str]]:
        """A sheet's name is too short to say whose table it is, so this one does."""
        yield [self.title, self.subtitle]
        for section in self.sections:
            verdicts = [said for _style, said in section.verdicts]
            yield [section.title, *verdicts, section.lead, *section.notes]
            yield from (["", table.key, table.title, table.note] for table in section.tables)

    def as_json(self) -> dict[str, Any]:
        sections = [
            {
                "title": section.title,
                "lead": section.lead,
                "verdicts": [said for _, said in section.verdicts],
                "notes": list(section.notes),
                "tables": [table.as_json() for table in section.tables],
            }
            for section in self.sections
        ]
        return vars(self) | {"sections": sections}
