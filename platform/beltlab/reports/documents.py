"""A report's content, and its forms as a spreadsheet and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import compress
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from beltlab import spreadsheets
from beltlab.badges import Badge
from beltlab.reports.cells import ReportCell
from beltlab.reports.charts.parts import Chart
from estimators.errors import BadInput
from estimators.reports.content import Illustration


class ColumnStyle(StrEnum):
    """The CSS classes of a column's cells, and their like in a PDF."""

    TEXT = ""
    NUMBER = "n"
    CAMERA = "n camera"
    LAB = "n lab"


class ReportColumn(NamedTuple):
    name: str
    style: ColumnStyle = ColumnStyle.NUMBER
    is_range: bool = False
    """Whether its cells have two ends. A spreadsheet gives each end a column."""
    is_data_only: bool = False
    """Whether only spreadsheets and the API have it. Pages and PDFs say it in another way."""


def text_column(name: str) -> ReportColumn:
    return ReportColumn(name, ColumnStyle.TEXT)


def camera_column(name: str) -> ReportColumn:
    return ReportColumn(name, ColumnStyle.CAMERA)


def lab_column(name: str) -> ReportColumn:
    return ReportColumn(name, ColumnStyle.LAB)


def range_column(name: str) -> ReportColumn:
    return ReportColumn(name, is_range=True)


def interval_column() -> ReportColumn:
    """Make the column for the interval of an estimate that people read with its ±."""
    return ReportColumn(_("90 % interval"), is_range=True, is_data_only=True)


@dataclass(frozen=True)
class ReportTable:
    """A row for each item. Rows are made on demand, since a page shows only the first few."""

    key: str
    """Names it in addresses, in the API and as a sheet."""
    title: str
    columns: Sequence[ReportColumn]
    items: Sequence[Any]
    row: Callable[[Any], Sequence[ReportCell]] = list
    """Makes an item's cells. By default, each item is a list of cells already."""
    note: str = ""
    is_shown_whole: bool = False
    """For a short table whose last rows matter as much as its first, such as coarse sieves."""
    total: Sequence[ReportCell] = ()
    """A last row for pages and PDFs. In a spreadsheet it would be added up with the others."""
    is_slow: bool = False
    """Whether its rows take so long to make that the report's page only links to it."""

    def for_people(self) -> "ReportTable":
        """Leave out the columns that pages and PDFs do not show."""
        is_shown = [not column.is_data_only for column in self.columns]
        return replace(
            self,
            columns=list(compress(self.columns, is_shown)),
            row=lambda item: list(compress(self.row(item), is_shown)),
            total=list(compress(self.total, is_shown)),
        )

    def rows(self, most: int | None = None) -> list[Sequence[ReportCell]]:
        return [self.row(item) for item in self.items[:most]]

    def as_sheet(self) -> Iterator[Sequence[spreadsheets.Value]]:
        yield self._sheet_header()
        for item in self.items:
            yield self._sheet_row(item)

    def _sheet_header(self) -> list[str]:
        names = []
        for column in self.columns:
            if column.is_range:
                names += [f"{column.name}, {end}" for end in (_("from"), _("to"))]
            else:
                names.append(column.name)
        return names

    def _sheet_row(self, item: Any) -> list[spreadsheets.Value]:
        values: list[spreadsheets.Value] = []
        for column, cell in zip(self.columns, self.row(item), strict=True):
            if column.is_range:
                values += cell.value or (None, None)
            elif isinstance(cell.value, datetime):
                values.append(cell.value.replace(tzinfo=None))
            else:
                values.append(cell.value)
        return values

    def as_json(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "title": self.title,
            "columns": [column.name for column in self.columns],
            "rows": [[cell.value for cell in row] for row in self.rows()],
        }


class SectionNote(NamedTuple):
    text: str
    link: str = ""
    """To its evidence."""
    is_detail: bool = False
    """Whether it only says how the figures are known, so that a page folds it away."""


class Fact(NamedTuple):
    """A figure that stands beside the lead."""

    label: str
    text: str
    link: str = ""


class BatchLink(NamedTuple):
    name: str
    verdict: Badge
    link: str


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    """The answer, in one sentence."""
    link: str = ""
    """To the lead's evidence."""
    verdicts: Sequence[Badge] = ()
    """Only their words are shown. What their notes say belongs in `notes`."""
    notes: Sequence[SectionNote] = ()
    charts: Sequence[Chart] = ()
    pictures: Sequence[Illustration] = ()
    """Only a self-contained HTML file shows them."""
    tables: Sequence[ReportTable] = ()
    scope: str = ""
    """What the lead is of, where the title does not say: its period, or its samples."""
    facts: Sequence[Fact] = ()
    batches: Sequence[BatchLink] = ()
    """The newest. Only a page shows them, since it folds their table away."""

    @property
    def main_notes(self) -> list[SectionNote]:
        return [note for note in self.notes if not note.is_detail]

    @property
    def details(self) -> list[SectionNote]:
        return [note for note in self.notes if note.is_detail]

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "lead": self.lead,
            "verdicts": [verdict.words for verdict in self.verdicts],
            "notes": [note.text for note in self.notes],
            "tables": [table.as_json() for table in self.tables],
        }


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    simulated: bool
    sections: Sequence[Section] = ()

    @property
    def tables(self) -> dict[str, ReportTable]:
        """The tables of all sections, by their keys."""
        return {table.key: table for section in self.sections for table in section.tables}

    def table(self, key: str) -> ReportTable:
        if key not in self.tables:
            raise BadInput(_("This report has no such table."))
        return self.tables[key]

    def as_spreadsheet(self, extension: str, table_key: str = "") -> bytes:
        """Write one table or, without a key, all of them after a sheet of contents."""
        sheets: dict[str, spreadsheets.Rows] = {}
        if table_key:
            tables = [self.table(table_key)]
        else:
            tables = list(self.tables.values())
            sheets["report"] = self._contents()
        for table in tables:
            sheets[table.key[: spreadsheets.LONGEST_SHEET_NAME]] = table.as_sheet()
        if self.simulated:
            sheets["simulated"] = [[_("Simulated data.")]]
        return spreadsheets.write(extension, sheets)

    def _contents(self) -> Iterator[list[str]]:
        """List the sections with their tables. A sheet's name is too short to say whose it is."""
        yield [self.title, self.subtitle]
        for section in self.sections:
            verdicts = [verdict.words for verdict in section.verdicts]
            notes = [note.text for note in section.notes]
            yield [section.title, *verdicts, section.lead, *notes]
            for table in section.tables:
                yield ["", table.key, table.title, table.note]

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "subtitle": self.subtitle,
            "simulated": self.simulated,
            "sections": [section.as_json() for section in self.sections],
        }
