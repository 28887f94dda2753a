"""A document as a page, or as the file that the address asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.forms import BaseForm
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.double_clicks import made_by_first_click
from beltlab.estimates.totals import StillRegrouping
from beltlab.reports.cells import ReportCell
from beltlab.reports.documents import Document, ReportTable, Section
from beltlab.reports.issuing import FORMATS, as_file, file_name, freeze, publish
from beltlab.reports.models import Report
from estimators.errors import BadInput
from frontend.downloads import attachment

FIRST_ROWS = 14
"""Of each table, on the page of a whole document."""
ROWS_A_PAGE = 100


def build_from_filters(form: BaseForm, build: Callable[..., Document]) -> Document | None:
    """Pass the form's values to `build`. If they cannot be, give None, and the form says why."""
    if not form.is_valid():
        return None
    try:
        return build(**form.cleaned_data)
    except StillRegrouping:
        # The filters are sound, and the same page will work in a moment.
        raise
    except BadInput as error:
        form.add_error(None, str(error))
        return None


def issue(
    request: HttpRequest, access: Access, document: Document, plant: Plant | None
) -> HttpResponseBase:
    """Issue the document as a report, and lead to the list of reports."""
    access.require(Action.ISSUE, plant.pk if plant else None)
    report = freeze(document, plant, access.name)
    alike = Report.objects.filter(
        plant=report.plant, title=report.title, subtitle=report.subtitle, issued_by=report.issued_by
    )
    if not made_by_first_click(alike, "issued_at", report.issued_at):
        publish(report)
    messages.success(request, _("The report is issued. It stays as it is, whatever changes later."))
    return redirect("reports")


def show(
    request: HttpRequest,
    document: Document | None,
    template: str,
    context: Callable[[], dict[str, Any]],
) -> HttpResponseBase:
    """Answer with the page, or with a file. Without a document, the page shows its form's errors.

    `context` gives the rest of the page, which a download does not need.
    """
    if document is None:
        return render(request, template, context(), status=400)
    extension = request.GET.get("format")
    table_key = request.GET.get("table", "")
    if extension is not None and extension not in FORMATS:
        raise Http404
    if table_key and table_key not in document.tables:
        raise Http404
    if extension:
        name = file_name(document.title, document.subtitle, extension, table_key)
        return attachment(name, as_file(document, extension, table_key))
    page_number = request.GET.get("page")
    return render(request, template, context() | document_context(document, table_key, page_number))


def download_table(
    access: Access, title: str, table: ReportTable, extension: str
) -> HttpResponseBase:
    """Hand out the one table of a page that is no report."""
    document = Document(title, "", access.organisation.simulated, [Section("", tables=[table])])
    name = file_name(title, table.title, extension)
    return attachment(name, document.as_spreadsheet(extension, table.key))


@dataclass(frozen=True)
class TablePage:
    table: ReportTable
    page: Page[Any]
    is_linked_only: bool = False

    @property
    def rows(self) -> list[Sequence[ReportCell]]:
        return [self.table.row(item) for item in self.page]


@dataclass(frozen=True)
class ShownSection:
    section: Section
    table_pages: list[TablePage]


def document_context(
    document: Document, table_key: str = "", page_number: str | None = None
) -> dict[str, Any]:
    """Give `parts/document.html` the start of each table or, with a key, a page of that one."""
    if table_key:
        sections = _page_of_one_table(document, table_key, page_number)
    else:
        sections = [_with_first_rows(section) for section in document.sections]
    return {"document": document, "sections": sections, "one_table": bool(table_key)}


def _with_first_rows(section: Section) -> ShownSection:
    table_pages = []
    for table in section.tables:
        count = ROWS_A_PAGE if table.is_shown_whole else FIRST_ROWS
        page = Paginator(table.items, count).page(1)
        table_pages.append(TablePage(table.for_people(), page, table.is_slow))
    return ShownSection(section, table_pages)


def _page_of_one_table(
    document: Document, table_key: str, page_number: str | None
) -> list[ShownSection]:
    for section in document.sections:
        for table in section.tables:
            if table.key == table_key:
                page = Paginator(table.items, ROWS_A_PAGE).get_page(page_number)
                return [ShownSection(section, [TablePage(table.for_people(), page)])]
    return []
