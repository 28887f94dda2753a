"""The page that shows what an organisation uses."""

from datetime import date

from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.spreadsheets import Value
from frontend.downloads import download_spreadsheet
from frontend.forms.table_filters import UsageFilter
from frontend.pages import page
from frontend.usage import MONTH, usage_in

MONTHS_IN_A_FILE = 12


@page
def usage(request: HttpRequest, access: Access) -> HttpResponseBase:
    access.require_anywhere(Action.ADMINISTER)
    form = UsageFilter(request.GET)
    if not form.is_valid():
        raise Http404
    this_month = timezone.now().date().replace(day=1)
    chosen = form.cleaned_data["month"]
    month = date.fromisoformat(f"{chosen}-01") if chosen else this_month
    plants = list(access.all(Plant, Action.ADMINISTER))
    extension = form.cleaned_data["format"]
    if extension:
        return download_spreadsheet(
            "usage", extension, {"usage": _table_of_year_until(month, plants)}
        )
    usages = usage_in(month, plants)
    context = {
        "month": month,
        "earlier": f"{month - MONTH:%Y-%m}",
        "later": f"{month + MONTH:%Y-%m}" if month < this_month else None,
        "used": usages,
        "total": {
            "frames": sum(usage.frames for usage in usages),
            "lab_results": sum(usage.lab_results for usage in usages),
            "streams": sum(usage.streams for usage in usages),
            "stored_bytes": sum(usage.stored_bytes for usage in usages),
        },
    }
    return render(request, "organisation/usage.html", context)


def _table_of_year_until(month: date, plants: list[Plant]) -> list[list[Value]]:
    header: list[Value] = [
        _("Month"),
        _("Plant"),
        _("Frames"),
        _("Lab results"),
        _("Streams today"),
        _("Stored bytes today"),
    ]
    rows = [header]
    for months_back in range(MONTHS_IN_A_FILE):
        for usage in usage_in(month - months_back * MONTH, plants):
            row: list[Value] = [usage.month, usage.plant.name, usage.frames, usage.lab_results]
            # Today's figures stand once for each plant, so that the columns can be summed.
            if months_back == 0:
                row += [usage.streams, usage.stored_bytes]
            else:
                row += [None, None]
            rows.append(row)
    return rows
