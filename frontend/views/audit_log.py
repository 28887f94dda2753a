"""An organisation's audit log."""

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import AuditEntry
from beltlab.spreadsheets import Value
from frontend.downloads import download_spreadsheet
from frontend.forms.table_filters import AuditFilter
from frontend.pages import page

ENTRIES_A_PAGE = 50


@page
def audit_log(request: HttpRequest, access: Access) -> HttpResponseBase:
    access.require_anywhere(Action.ADMINISTER)
    form = AuditFilter(access, Action.ADMINISTER, request.GET)
    if not form.is_valid():
        raise Http404
    entries = access.all(AuditEntry, Action.ADMINISTER).select_related("plant").order_by("-pk")
    plant = form.cleaned_data["plant"]
    if plant:
        entries = entries.filter(plant=plant)
    words = form.cleaned_data["q"]
    if words:
        entries = entries.filter(Q(who__icontains=words) | Q(what__icontains=words))
    extension = form.cleaned_data["format"]
    if extension:
        return download_spreadsheet("audit log", extension, {"audit log": _table(entries)})
    shown = Paginator(entries, ENTRIES_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "organisation/audit.html", {"form": form, "entries": shown})


def _table(entries: QuerySet[AuditEntry]) -> list[list[Value]]:
    rows: list[list[Value]] = [[_("Time (UTC)"), _("Who"), _("Plant"), _("What")]]
    values = entries.values_list("created_at", "who", "plant__name", "what")
    for created_at, who, plant_name, what in values.iterator():
        rows.append([created_at.replace(tzinfo=None), who, plant_name, what])
    return rows
