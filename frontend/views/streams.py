"""A stream: drop photos in, and see what came of them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.estimates import camera_health
from beltlab.estimates.summaries import MassFlow
from beltlab.estimates.totals import mass_flow
from beltlab.frames import intake
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports.charts import series
from beltlab.reports.charts.parts import Chart
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.streams.models import Stream
from beltlab.streams.periods import minute_of
from beltlab.training.models import TrainingRun
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.values.answers import Refused
from frontend.forms.products import BatchForm
from frontend.forms.uploads import PhotosForm
from frontend.gallery import gallery_context
from frontend.pages import answer_poll, page
from frontend.shown_estimates import ShownEstimate, shown_estimate

FRAMES_A_PAGE = 12
TREND_FRAMES = 500
RECENT_RUNS = 6
LISTED_VERSIONS = 5


@dataclass(frozen=True)
class QuantityPanel:
    """What the page shows of one quantity."""

    overview_row: OverviewRow
    latest: ShownEstimate | None
    trend: Chart | None
    flow: MassFlow | str
    """A belt's flow, or what is missing for it. Empty where there can be none."""
    run: TrainingRun | None
    """The latest training run."""
    versions: QuerySet[ModelVersion]


@page
def stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk)
    form = PhotosForm(request.POST, request.FILES) if request.method == "POST" else PhotosForm()
    if form.is_bound:
        access.require(Action.SEND_FRAMES, stream.plant_id)
    if form.is_valid():
        return _take_photos(request, stream, **form.cleaned_data)

    started_runs = stream.training_runs.exclude(state=TrainingRun.State.DRAFT)
    runs = list(started_runs.defer("log").order_by("-pk")[:RECENT_RUNS])
    waiting = _is_estimating_photos(stream) or any(run.is_open for run in runs)
    poll_response = answer_poll(request, waiting)
    if poll_response:
        return poll_response

    batches = stream.batches.select_related("product__product", "material")
    last_batch = batches.order_by("starts_at").last()
    is_running = last_batch is not None and last_batch.ends_at is None
    rows = overview_rows(Stream.objects.filter(pk=pk))
    context = {
        "stream": stream,
        "form": form,
        "waiting": waiting,
        "batch": last_batch if is_running else None,
        "batch_form": BatchForm(access, stream, last_batch),
        "panels": [_quantity_panel(row, runs) for row in rows],
        "has_set_aside": Frame.set_aside_on(stream).exists(),
    }
    context |= gallery_context(request, stream.frames.all(), FRAMES_A_PAGE)
    return render(request, "stream.html", context)


def _is_estimating_photos(stream: Stream) -> bool:
    # A camera that streams always has a frame under way. That is for the live page.
    if camera_health.camera_health(stream).usual_wait:
        return False
    return intake.is_busy(stream)


def _take_photos(
    request: HttpRequest,
    stream: Stream,
    photos: list[Any],
    sample: str,
    captured_at: datetime | None,
) -> HttpResponse:
    """Take the good photos, and name the bad ones. A single frame leads to its own page."""
    frames = []
    repeats = 0
    for photo in photos:
        try:
            frame, is_new = intake.receive(stream, photo, captured_at, sample)
        except BadInput as error:
            message = _("{name} was not taken. {error}")
            messages.error(request, message.format(name=photo.name, error=error))
            continue
        frames.append(frame)
        if not is_new:
            repeats += 1
    if repeats:
        message = _("Already here, and not added again: {repeats} of {photos}.")
        messages.info(request, message.format(repeats=repeats, photos=len(photos)))
    if len(frames) == 1:
        return redirect("frame", frames[0].pk)
    added = len(frames) - repeats
    if added:
        messages.success(request, _("Photos added: {added}.").format(added=added))
    return redirect("stream", stream.pk)


def _quantity_panel(overview_row: OverviewRow, runs: list[TrainingRun]) -> QuantityPanel:
    stream = overview_row.stream
    quantity = overview_row.quantity
    estimates = stream.estimates.filter(quantity=quantity, of_record=True).order_by("-captured_at")
    recent = estimates.values_list("captured_at", "answer")[:TREND_FRAMES]
    points = [(time, answer) for time, answer in recent if not isinstance(answer, Refused)]
    flow: MassFlow | str = ""
    if QUANTITIES[quantity].is_mass:
        flow = _recent_flow(stream, [time for time, _answer in points])
    own_runs = [run for run in runs if run.quantity == quantity]
    return QuantityPanel(
        overview_row=overview_row,
        latest=shown_estimate(overview_row.latest) if overview_row.latest else None,
        trend=series.recent(quantity, points, stream.plant) if len(points) > 1 else None,
        flow=flow,
        run=own_runs[0] if own_runs else None,
        versions=_latest_versions(stream, quantity),
    )


def _latest_versions(stream: Stream, quantity: str) -> QuerySet[ModelVersion]:
    """List trained versions. One is `outdated` if a result that it learnt from has changed."""
    outdated_samples = outdated_training_samples().filter(version=OuterRef("pk"))
    versions = stream.versions.filter(quantity=quantity, number__gt=0).order_by("-number")
    return versions.annotate(outdated=Exists(outdated_samples))[:LISTED_VERSIONS]


def _recent_flow(stream: Stream, times: list[datetime]) -> MassFlow | str:
    """Give the flow in the last hour that has frames, or say what is missing for it."""
    if not stream.is_belt or not times:
        return ""
    _start, end = minute_of(max(times))
    try:
        return mass_flow(stream, (end - timedelta(hours=1), end))
    except BadInput as error:
        return str(error)
