"""Alerts, open and past."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo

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
from frontend.downloads import download_spreadsheet
from frontend.forms.table_filters import AlertFilter
from frontend.pages import page

ALERTS_A_PAGE = 30
MOST_LUMPS = 12


@page
def alerts(request: HttpRequest, access: Access) -> HttpResponseBase:
    form = AlertFilter(access, Action.VIEW, request.GET)
    if not form.is_valid():
        raise Http404
    plant = form.cleaned_data["plant"]
    state = form.cleaned_data["state"]
    plant_id = plant.pk if plant else None
    matching = episodes.list_alerts(access, plant_id, state).select_related("plant")
    open_first = matching.order_by(F("ended_at").desc(nulls_first=True), "-started_at", "-pk")
    extension = form.cleaned_data["format"]
    if extension:
        return download_spreadsheet(
            "alerts", extension, {"alerts": _table(access, open_first.iterator())}
        )
    shown = Paginator(open_first, ALERTS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "form": form,
        "page": shown,
        "alerts": [(alert, access.may(Action.ACKNOWLEDGE, alert.plant_id)) for alert in shown],
        "filtered": bool(plant or state),
        "mail_is_set": settings.MAIL_IS_SET,
    }
    return render(request, "alerts/list.html", context)


@page
def alert(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    alert = access.get(Alert, pk)
    largest_first = alert.lumps.select_related("frame", "batch").order_by("-size_mm")
    deliveries = alert.deliveries.select_related("webhook").prefetch_related("attempts")
    context = {
        "alert": alert,
        "lumps": largest_first[:MOST_LUMPS],
        "lump_count": alert.lumps.count(),
        "may_acknowledge": access.may(Action.ACKNOWLEDGE, alert.plant_id),
        "shows_deliveries": access.may(Action.MANAGE_PEOPLE, alert.plant_id),
        "deliveries": deliveries.order_by("pk"),
    }
    return render(request, "alerts/one.html", context)


@require_POST
@page
def acknowledge(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    episodes.acknowledge(access.get(Alert, pk, Action.ACKNOWLEDGE), access.name)
    if "list" in request.POST:
        # The button was in the list, so go back to the same place in it.
        return redirect(f"{reverse('alerts')}?{request.GET.urlencode()}#alert-{pk}")
    return redirect("alert", pk)


def _table(access: Access, alerts: Iterable[Alert]) -> Iterator[list[Value]]:
    """Give the header, and then a row for each alert."""
    yield [
        _("Plant"),
        _("Kind"),
        _("Title"),
        _("Detail"),
        _("Time zone"),
        _("Started"),
        _("Ended"),
        _("Acknowledged"),
        _("Acknowledged by"),
        _("Data"),
    ]
    kind_of_data = _("simulated") if access.organisation.simulated else _("measured")
    for alert in alerts:
        zone = alert.plant.zone if alert.plant else UTC
        yield [
            alert.plant.name if alert.plant else None,
            alert.get_kind_display(),
            alert.title,
            alert.detail,
            str(zone),
            _wall_clock(alert.started_at, zone),
            _wall_clock(alert.ended_at, zone),
            _wall_clock(alert.acknowledged_at, zone),
            alert.acknowledged_by,
            kind_of_data,
        ]


def _wall_clock(time: datetime | None, zone: tzinfo) -> datetime | None:
    """Give the time as the clocks there showed it. A spreadsheet's cell has no zone."""
    if time is None:
        return None
    return time.astimezone(zone).replace(tzinfo=None)
