"""Alerts, open and past."""

from collections.abc import Iterable, Iterator
from datetime import UTC

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.alerts import episodes
from beltlab.alerts.models import Alert
from beltlab.spreadsheets import Value
from frontend.downloads import download
from frontend.forms.people import AlertFilter
from frontend.pages import page

MOST_LUMPS = 12


@page
def alerts(request: HttpRequest, access: Access) -> HttpResponseBase:
    if not (form := AlertFilter(access, Action.VIEW, request.GET)).is_valid():
        raise Http404
    plant, state = form.cleaned_data["plant"], form.cleaned_data["state"]
    found = episodes.listed(access, plant and plant.pk, state).select_related("plant")
    found = found.order_by(F("ended_at").desc(nulls_first=True), "-started_at", "-pk")
    if extension := form.cleaned_data["format"]:
        return download("alerts", extension, {"alerts": _rows(access, found.iterator())})
    shown = Paginator(found, 30).get_page(request.GET.get("page"))
    context = {
        "form": form,
        "page": shown,
        "alerts": [(one, access.may(Action.ACKNOWLEDGE, one.plant_id)) for one in shown],
        "filtered": plant or state,
        "mail_is_set": settings.MAIL_IS_SET,
    }
    return render(request, "alerts/list.html", context)


@page
def alert(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    found = access.get(Alert, pk)
    context = {
        "alert": found,
        "lumps": found.lumps.select_related("frame", "batch").order_by("-size_mm")[:MOST_LUMPS],
        "lump_count": found.lumps.count(),
        "may_acknowledge": access.may(Action.ACKNOWLEDGE, found.plant_id),
        "shows_deliveries": access.may(Action.MANAGE_PEOPLE, found.plant_id),
        "deliveries": found.deliveries.select_related("webhook")
        .prefetch_related("attempts")
        .order_by("pk"),
    }
    return render(request, "alerts/one.html", context)


@require_POST
@page
def acknowledge(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    episodes.acknowledge(access.get(Alert, pk, Action.ACKNOWLEDGE), access.name)
    if "list" in request.POST:
        return redirect(f"{reverse('alerts')}?{request.GET.urlencode()}#alert-{pk}")
    return redirect("alert", pk)


def _rows(access: Access, found: Iterable[Alert]) -> Iterator[list[Value]]:
    yield [
        *(_("Plant"), _("Kind"), _("Title"), _("Detail"), _("Time zone")),
        *(_("Started"), _("Ended"), _("Acknowledged"), _("Acknowledged by"), _("Data")),
    ]
    data = _("simulated") if access.organisation.simulated else _("measured")
    for one in found:
        zone = one.plant.zone if one.plant else UTC
        times = (one.started_at, one.ended_at, one.acknowledged_at)
        yield [
            *(one.plant.name if one.plant else None, one.get_kind_display()),
            *(one.title, one.detail, str(zone)),
            *(time.astimezone(zone).replace(tzinfo=None) if time else None for time in times),
            *(one.acknowledged_by, data),
        ]
