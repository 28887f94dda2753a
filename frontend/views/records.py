"""An organisation's audit log and its usage."""

from datetime import date

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import AuditEntry, Plant
from beltlab.spreadsheets import Value
from frontend.downloads import download
from frontend.forms.people import AuditFilter, UsageFilter
from frontend.pages import page
from frontend.usage import MONTH, usage_in

MONTHS_IN_A_FILE = 12


@page
def audit_log(request: HttpRequest, access: Access) -> HttpResponseBase:
    access.require_anywhere(Action.ADMINISTER)
    if not (form := AuditFilter(access, Action.ADMINISTER, request.GET)).is_valid():
        raise Http404
    entries = access.all(AuditEntry, Action.ADMINISTER).select_related("plant").order_by("-pk")
    if plant := form.cleaned_data["plant"]:
        entries = entries.filter(plant=plant)
    if words := form.cleaned_data["q"]:
        entries = entries.filter(Q(who__icontains=words) | Q(what__icontains=words))
    if extension := form.cleaned_data["format"]:
        rows: list[list[Value]] = [[_("Time (UTC)"), _("Who"), _("Plant"), _("What")]]
        for at, *said in entries.values_list("created_at", "who", "plant__name", "what").iterator():
            rows.append([at.replace(tzinfo=None), *said])
        return download("audit log", extension, {"audit log": rows})
    shown = Paginator(entries, 50).get_page(request.GET.get("page"))
    return render(request, "organisation/audit.html", {"form": form, "entries": shown})


@page
def usage(request: HttpRequest, access: Access) -> HttpResponseBase:
    access.require_anywhere(Action.ADMINISTER)
    if not (form := UsageFilter(request.GET)).is_valid():
        raise Http404
    this_month, chosen = timezone.now().date().replace(day=1), form.cleaned_data["month"]
    month = date.fromisoformat(f"{chosen}-01") if chosen else this_month
    plants = list(access.all(Plant, Action.ADMINISTER))
    if extension := form.cleaned_data["format"]:
        return download("usage", extension, {"usage": _year_until(month, plants)})
    used = usage_in(month, plants)
    context = {
        "month": month,
        "earlier": f"{month - MONTH:%Y-%m}",
        "later": month < this_month and f"{month + MONTH:%Y-%m}",
        "used": used,
        "total": {
            name: sum(getattr(one, name) for one in used)
            for name in ("frames", "lab_results", "streams", "stored_bytes")
        },
    }
    return render(request, "organisation/usage.html", context)


def _year_until(month: date, plants: list[Plant]) -> list[list[Value]]:
    rows: list[list[Value]] = [
        [
            _("Month"),
            _("Plant"),
            _("Frames"),
            _("Lab results"),
            _("Streams today"),
            _("Stored bytes today"),
        ]
    ]
    for back in range(MONTHS_IN_A_FILE):
        for u in usage_in(month - back * MONTH, plants):
            # Once a plant, so that the columns can be summed.
            today = (None, None) if back else (u.streams, u.stored_bytes)
            rows.append([u.month, u.plant.name, u.frames, u.lab_results, *today])
    return rows
