"""All plants at a glance; a plant, a stream and a batch over time."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.states import with_states
from beltlab.reports import production
from beltlab.reports.overview import as_document, overview_rows
from beltlab.streams.models import Batch, Stream
from frontend.documents import filtered, issue, show
from frontend.forms.filters import PeriodFilter
from frontend.pages import page

LISTED_SAMPLES, SEARCHED_SAMPLES = 20, 500


@page
def all_plants(request: HttpRequest, access: Access) -> HttpResponseBase:
    found = overview_rows(access.all(Stream))
    if "format" in request.GET:
        return show(request, as_document(access.organisation, found), "", dict)
    context = {
        "overview_rows": found,
        "urgent": len(
            {overview_row.stream for overview_row in found if overview_row.needs_attention}
        ),
        "bare": access.all(Plant).filter(streams=None),
    }
    return render(request, "overview.html", context)


@page
def one_plant(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    plant = access.get(Plant, pk)

    def context() -> dict[str, Any]:
        recent = plant.samples.order_by("-pk")
        samples = with_states(recent.filter(pk__in=recent.values("pk")[:SEARCHED_SAMPLES]))
        return {
            "overview_rows": overview_rows(plant.streams.all()),
            "without_result": samples.filter(untested=True)[:LISTED_SAMPLES],
            "without_frames": samples.filter(unmatched=True)[:LISTED_SAMPLES],
        }

    return _over_time(request, access, plant, None, "plant.html", context)


@page
def one_stream(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    stream = access.get(Stream, pk)
    return _over_time(
        request, access, stream.plant, stream, "stream_report.html", lambda: {"stream": stream}
    )


def _over_time(
    request: HttpRequest,
    access: Access,
    plant: Plant,
    stream: Stream | None,
    template: str,
    more: Callable[[], dict[str, Any]],
) -> HttpResponseBase:
    since, today = production.usual_days(plant, None, None)
    form = PeriodFilter(
        request.GET.dict()
        if {"since", "until"} & set(request.GET)
        else {"since": since, "until": today, **request.GET.dict()}
    )
    document = filtered(form, partial(production.on_period, plant, stream))
    if document and request.method == "POST":
        return issue(request, access, document, plant)
    back = {
        _("Today"): (0, 0),
        _("Yesterday"): (1, 1),
        _("7 days"): (6, 0),
        _("30 days"): (29, 0),
        _("A year"): (364, 0),
    }
    shortcuts = [
        (name, urlencode({"since": today - timedelta(first), "until": today - timedelta(last)}))
        for name, (first, last) in back.items()
    ]
    return show(
        request,
        document,
        template,
        lambda: {"plant": plant, "filters": form, "shortcuts": shortcuts} | more(),
    )


@page
def batch(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    batch = access.get(Batch, pk)
    stream, document = batch.stream, production.on_batch(batch)
    if request.method == "POST":
        return issue(request, access, document, stream.plant)
    return show(
        request,
        document,
        "batch.html",
        lambda: {"batch": batch, "stream": stream, "plant": stream.plant},
    )
