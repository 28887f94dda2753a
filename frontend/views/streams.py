"""A stream: drop photos in, and see what came of them."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.estimates import live
from beltlab.estimates.summaries import MassFlow
from beltlab.estimates.totals import mass_flow
from beltlab.frames import intake
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports.charts import series
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.streams.models import Stream
from beltlab.streams.periods import minute_of
from beltlab.training.models import TrainingRun
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.values.answers import Refused
from frontend.forms.products import BatchForm
from frontend.forms.uploads import PhotosForm
from frontend.gallery import newest_first
from frontend.pages import answer_poll, page
from frontend.views.frames import shown

FRAMES_A_PAGE = 12
TREND_FRAMES = 500


@page
def stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk)
    form = PhotosForm(request.POST, request.FILES) if request.method == "POST" else PhotosForm()
    if form.is_bound:
        access.require(Action.SEND_FRAMES, stream.plant_id)
    if form.is_valid():
        return _take_photos(request, stream, **form.cleaned_data)

    runs = list(
        stream.training_runs.exclude(state=TrainingRun.State.DRAFT).defer("log").order_by("-pk")[:6]
    )
    # A camera that streams always has a frame under way. That is for the live page.
    waiting = (not live.camera_health(stream).usual_wait and intake.is_busy(stream)) or any(
        run.is_open for run in runs
    )
    if poll := answer_poll(request, waiting):
        return poll
    last = (
        stream.batches.select_related("product__product", "material").order_by("starts_at").last()
    )
    context = {
        "stream": stream,
        "form": form,
        "waiting": waiting,
        "batch": last if last and last.ends_at is None else None,
        "batch_form": BatchForm(stream, last),
        "panels": [
            _panel(overview_row, runs)
            for overview_row in overview_rows(Stream.objects.filter(pk=pk))
        ],
    }
    return render(
        request, "stream.html", context | newest_first(request, stream.frames.all(), FRAMES_A_PAGE)
    )


def _take_photos(
    request: HttpRequest, stream: Stream, photos: list[Any], sample: str, captured_at: Any
) -> HttpResponse:
    taken = []
    for photo in photos:
        try:
            taken.append(intake.receive(stream, photo, captured_at, sample))
        except BadInput as error:
            messages.error(
                request, _("{name} was not taken. {error}").format(name=photo.name, error=error)
            )
    if repeats := sum(not new for _, new in taken):
        messages.info(
            request,
            _("Already here, and not added again: {repeats} of {photos}.").format(
                repeats=repeats, photos=len(photos)
            ),
        )
    if len(taken) == 1:
        return redirect("frame", taken[0][0].pk)
    if added := len(taken) - repeats:
        messages.success(request, _("Photos added: {added}.").format(added=added))
    return redirect("stream", stream.pk)


def _panel(overview_row: OverviewRow, runs: list[TrainingRun]) -> dict[str, Any]:
    stream, quantity = overview_row.stream, overview_row.quantity
    estimates = stream.estimates.filter(quantity=quantity, of_record=True).order_by("-captured_at")
    recent = estimates.values_list("captured_at", "answer")[:TREND_FRAMES]
    points = [(time, answer) for time, answer in recent if not isinstance(answer, Refused)]
    return {
        "overview_row": overview_row,
        "latest": overview_row.latest and shown(overview_row.latest),
        "trend": points[1:] and series.recent(quantity, points, stream.plant),
        "flow": _recent_flow(stream, [time for time, _ in points])
        if QUANTITIES[quantity].is_mass
        else None,
        "run": next((run for run in runs if run.quantity == quantity), None),
        "versions": stream.versions.filter(quantity=quantity, number__gt=0)
        .order_by("-number")
        .annotate(outdated=Exists(outdated_training_samples().filter(version=OuterRef("pk"))))[:5],
    }


def _recent_flow(stream: Stream, times: list[datetime]) -> MassFlow | str:
    """In the last hour that has frames, or what is missing for it."""
    if not stream.adds_up or not times:
        return ""
    end = minute_of(max(times))[1]
    try:
        return mass_flow(stream, (end - timedelta(hours=1), end))
    except BadInput as error:
        return str(error)
