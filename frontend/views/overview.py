"""A plant, a stream and a batch over time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.vary import vary_on_headers

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.models import BY_SCALE
from beltlab.lab.states import with_states
from beltlab.reports import production
from beltlab.reports.stream_cards import stream_cards
from beltlab.streams.models import Batch, Stream
from beltlab.streams.thinned import thinned_beyond
from frontend.documents import build_from_filters, issue, show
from frontend.forms.filters import PeriodFilter
from frontend.gallery import gallery_context
from frontend.pages import SHOWN_STATE, is_live_poll, page
from frontend.period_shortcuts import period_shortcuts
from frontend.table_links import links_for_history

SHOWN_FRAMES = 7
LISTED_SAMPLES = 20
SEARCHED_SAMPLES = 500
"""Only this many of the latest are searched for those that wait, since states are costly."""


@vary_on_headers(SHOWN_STATE)
@page
def one_plant(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    plant = access.get(Plant, pk)
    streams = plant.streams.filter(retired_at=None)
    if is_live_poll(request):
        cards = stream_cards(streams)
        return render(request, "parts/stream_cards.html", {"plant": plant, "cards": cards})

    def context() -> dict[str, Any]:
        recent = plant.samples.exclude(BY_SCALE).order_by("-pk")
        samples = with_states(recent.filter(pk__in=recent.values("pk")[:SEARCHED_SAMPLES]))
        # A filter by a state would build its subqueries once more, which costs more than the rows.
        rows = samples.values_list("pk", "code", "sampled_on", "untested", "unmatched", named=True)
        return {
            "cards": stream_cards(streams),
            "without_result": [row for row in rows if row.untested][:LISTED_SAMPLES],
            "without_frames": [row for row in rows if row.unmatched][:LISTED_SAMPLES],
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
    own_context: Callable[[], dict[str, Any]],
) -> HttpResponseBase:
    """Show, download or issue the report on some days, of a plant or of one of its streams."""
    since, today = production.usual_days(plant, None, None)
    query: dict[str, Any] = request.GET.dict()
    if "since" not in query and "until" not in query:
        query |= {"since": since, "until": today}
    form = PeriodFilter(query)
    document = build_from_filters(form, partial(production.on_period, plant, stream))
    if document and request.method == "POST":
        return issue(request, access, document, plant)

    def context() -> dict[str, Any]:
        shortcuts = period_shortcuts(today, **form.cleaned_data)
        shared: dict[str, Any] = {"plant": plant, "filters": form, "shortcuts": shortcuts}
        if stream and document:
            shared["table_links"] = links_for_history(request, stream, **form.cleaned_data)
        return shared | own_context()

    return show(request, document, template, context)


@page
def batch(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    batch = access.get(Batch, pk)
    stream = batch.stream
    document = production.on_batch(batch)
    if request.method == "POST":
        return issue(request, access, document, stream.plant)

    def context() -> dict[str, Any]:
        frames = stream.frames.filter(captured_at__gte=batch.starts_at)
        if batch.ends_at:
            frames = frames.filter(captured_at__lt=batch.ends_at)
        gallery = gallery_context(request, frames, SHOWN_FRAMES)
        gallery["thinned_until"] = thinned_beyond(stream.pk, batch.starts_at)
        return {"batch": batch, "stream": stream, "plant": stream.plant, **gallery}

    return show(request, document, "batch.html", context)
