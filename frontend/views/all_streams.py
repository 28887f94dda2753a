"""The overview: a card for each stream, on a page or on a control room's wall."""

from collections import Counter
from typing import Any, NamedTuple

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.vary import vary_on_headers

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.estimates.camera_links import keep_drawing_outlines
from beltlab.reports.overview import overview_rows
from beltlab.reports.overview_table import as_document
from beltlab.reports.stream_cards import TREND_PERIODS, Standing, cards_of, standings_of
from beltlab.streams.models import Stream
from frontend.documents import show
from frontend.forms.fields import PageForm, RowFilter
from frontend.pages import SHOWN_STATE, is_live_poll, page

CARDS_A_PAGE = 24
CARDS_ON_THE_WALL = 12
USUAL_TREND = "week"


class StreamFilter(PageForm):
    find = forms.CharField(
        label=_("Find a plant, stream, product or state"),
        required=False,
        widget=forms.SearchInput(attrs={"placeholder": _("Find")}),
    )
    trend = forms.ChoiceField(
        required=False, choices=[(key, key) for key in TREND_PERIODS], widget=forms.HiddenInput
    )

    def __init__(self, access: Access, *args: Any) -> None:
        super().__init__(*args)
        self.fields["plant"] = RowFilter(access.all(Plant), _("Plant"))


class StateCount(NamedTuple):
    tone: str
    words: str
    streams: int


@vary_on_headers(SHOWN_STATE)
@page
def all_streams(request: HttpRequest, access: Access) -> HttpResponseBase:
    streams = access.all(Stream).filter(retired_at=None)
    if "format" in request.GET:
        # A download needs neither a template nor its context.
        return show(request, as_document(access.organisation, overview_rows(streams)), "", dict)

    filters = StreamFilter(access, request.GET)
    is_valid = filters.is_valid()
    asked = filters.cleaned_data
    if asked.get("plant"):
        streams = streams.filter(plant=asked["plant"])
    standings = standings_of(streams) if is_valid else []
    standings = [each for each in standings if _matches(each, asked["find"])]
    trend = asked.get("trend") or USUAL_TREND

    is_wall = "wall" in request.GET
    if is_wall:
        shown = Paginator(standings, CARDS_ON_THE_WALL).page(1)
    else:
        shown = Paginator(standings, CARDS_A_PAGE).get_page(request.GET.get("page"))
    rows = [standing.row for standing in shown]
    keep_drawing_outlines(
        {row.stream.pk for row in rows if row.is_live and row.stream.has_outlines}
    )
    context = {
        "filters": filters,
        "is_filtered": not is_valid or bool(asked["find"] or asked["plant"]),
        "is_wall": is_wall,
        "trend": trend,
        "trend_periods": TREND_PERIODS,
        "page": shown,
        "cards": cards_of(list(shown), TREND_PERIODS[trend]),
        "urgent_count": sum(standing.state.needs_attention for standing in standings),
        "off_the_wall": _counted_by_state(standings[CARDS_ON_THE_WALL:]),
        "plants_without_streams": access.all(Plant).filter(streams=None),
    }
    if is_live_poll(request):
        return render(request, "parts/all_streams.html", context)
    return render(request, "wall.html" if is_wall else "overview.html", context)


def _matches(standing: Standing, wanted: str) -> bool:
    """Tell whether each wanted word is on the stream's card."""
    stream = standing.row.stream
    batch = standing.row.status.batch
    product = batch.product.product if batch and batch.product else ""
    text = f"{stream.plant} {stream} {product} {standing.state.badge.words}".casefold()
    return all(word in text for word in wanted.casefold().split())


def _counted_by_state(standings: list[Standing]) -> list[StateCount]:
    counts = Counter((each.state.tone, each.state.badge.words) for each in standings)
    return [StateCount(tone, words, streams) for (tone, words), streams in counts.items()]
