"""A document as a page, or as the file that the address asks for."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import BaseForm
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.double_clicks import made_by_first_click
from beltlab.reports.documents import Document, Section, Table
from beltlab.reports.issuing import FORMATS, as_file, file_name, frozen, publish
from beltlab.reports.models import Report
from estimators.errors import BadInput
from frontend.downloads import attachment

FIRST_ROWS, ROWS_A_PAGE = 14, 100


def filtered(form: BaseForm, build: Callable[..., Document]) -> Document | None:
    """None if the form, which then says why, asks for what cannot be."""
    try:
        return build(**form.cleaned_data) if form.is_valid() else None
    except BadInput as error:
        form.add_error(None, str(error))
        return None


def issue(
    request: HttpRequest, access: Access, document: Document, plant: Plant | None
) -> HttpResponseBase:
    access.require(Action.ISSUE, plant.pk if plant else None)
    report = frozen(document, plant, access.name)
    same = {name: getattr(report, name) for name in ("plant", "title", "subtitle", "issued_by")}
    if not made_by_first_click(Report.objects.filter(**same), "issued_at", report.issued_at):
        publish(report)
    messages.success(request, _("The report is issued. It stays as it is, whatever changes later."))
    return redirect("reports")


def show(
    request: HttpRequest,
    document: Document | None,
    template: str,
    context: Callable[[], dict[str, Any]],
) -> HttpResponseBase:
    """`context` is the rest of the page, which a download does not need."""
    if document is None:
        return render(request, template, context(), status=400)
    extension, key = request.GET.get("format"), request.GET.get("table", "")
    if extension not in (None, *FORMATS) or key not in ("", *document.tables):
        raise Http404
    if extension:
        name = file_name(document.title, document.subtitle, extension, key)
        return attachment(name, as_file(document, extension, key))
    return render(request, template, context() | laid_out(document, key, request.GET.get("page")))


def one_table(access: Access, title: str, table: Table, extension: str) -> HttpResponseBase:
    """The download of a page that is no report."""
    document = Document(title, "", access.organisation.simulated, [Section("", tables=[table])])
    name = file_name(title, table.title, extension)
    return attachment(name, document.as_file(extension, table.key))


def laid_out(document: Document, key: str = "", page: str | None = None) -> dict[str, Any]:
    """For `parts/document.html`: the start of each table or, with a key, a page of that one."""

    def shown(table: Table) -> dict[str, Any]:
        pages = Paginator(table.items, ROWS_A_PAGE if key or table.is_shown_whole else FIRST_ROWS)
        listed = pages.get_page(page if key else 1)
        return {"table": table, "page": listed, "rows": map(table.row, listed)}

    sections = [
        (section, tables)
        for section in document.sections
        if (tables := [shown(table) for table in section.tables if key in ("", table.key)])
        or not key
    ]
    return {"document": document, "sections": sections, "one_table": bool(key)}
