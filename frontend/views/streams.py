"""A stream: drop photos in, see what came of them, and train its models."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Prefetch
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.estimates.models import Estimate
from beltlab.estimates.totals import mass_flow
from beltlab.frames.intake import receive
from beltlab.registry.deployments import deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import outdated_lessons
from beltlab.streams.models import Stream
from beltlab.streams.periods import minute_of
from beltlab.training.runs import start_run
from estimators.errors import BadInput
from frontend import charts
from frontend.forms.uploads import PhotosForm
from frontend.pages import answer_poll, page
from frontend.standing import Standing, standings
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

    of_record = Prefetch(
        "estimates",
        Estimate.objects.filter(of_record=True).select_related("stream__plant"),
        "of_record",
    )
    frames = stream.frames.order_by("-captured_at", "-pk").prefetch_related(of_record)
    listed = Paginator(frames, FRAMES_A_PAGE).get_page(request.GET.get("page"))
    last_sent = stream.frames.order_by("pk").last()
    waiting = bool(last_sent and not last_sent.estimates.exists()) or any(
        run.is_open for run in stream.training_runs.order_by("-pk")[:3]
    )
    if poll := answer_poll(request, waiting):
        return poll
    panels = [_panel(standing) for standing in standings(Stream.objects.filter(pk=pk))]
    context = {"stream": stream, "form": form, "frames": listed, "panels": panels}
    return render(request, "stream.html", context | {"waiting": waiting})


def _take_photos(
    request: HttpRequest, stream: Stream, photos: list[Any], sample: str, captured_at: Any
) -> HttpResponse:
    taken = []
    for photo in photos:
        try:
            taken.append(receive(stream, photo, captured_at, sample))
        except BadInput as error:
            messages.error(request, f"{photo.name} was not taken. {error}")
    if repeats := sum(not new for _, new in taken):
        messages.info(request, f"Already here, and not added again: {repeats} of {len(photos)}.")
    if len(taken) == 1:
        return redirect("frame", taken[0][0].pk)
    if added := len(taken) - repeats:
        messages.success(request, f"Photos added: {added}.")
    return redirect("stream", stream.pk)


def _panel(standing: Standing) -> dict[str, Any]:
    stream, quantity = standing.stream, standing.quantity
    estimates = stream.estimates.filter(quantity=quantity, of_record=True).order_by("-captured_at")
    recent = estimates.values_list("captured_at", "answer")[:TREND_FRAMES]
    points = [(time, answer) for time, answer in recent if answer["status"] == "ok"]
    return {
        "standing": standing,
        "latest": standing.latest and shown(standing.latest),
        "trend": points[1:] and charts.trend(quantity, points, stream.plant),
        "flow": _recent_flow(stream, [time for time, _ in points]) if quantity == "mass" else None,
        "run": stream.training_runs.filter(quantity=quantity).order_by("pk").last(),
        "versions": stream.versions.filter(quantity=quantity, number__gt=0)
        .order_by("-number")
        .annotate(outdated=Exists(outdated_lessons().filter(version=OuterRef("pk"))))[:5],
    }


def _recent_flow(stream: Stream, times: list[datetime]) -> dict[str, Any] | str:
    """In the last hour that has frames, or what is missing for it."""
    if not stream.adds_up or not times:
        return ""
    end = minute_of(max(times))[1]
    try:
        return mass_flow(stream, (end - timedelta(hours=1), end))
    except BadInput as error:
        return str(error)


@require_POST
@page
def train(request: HttpRequest, access: Access, pk: int, quantity: str) -> HttpResponse:
    try:
        start_run(access.get(Stream, pk, Action.TRAIN), quantity, access.name)
    except BadInput:
        raise Http404 from None
    return redirect("stream", pk)


@require_POST
@page
def make_live(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    version = access.get(ModelVersion, pk, Action.TRAIN)
    if not version.number:
        raise Http404
    deploy(version, Deployment.Role.LIVE, access.name)
    messages.success(request, f"Version {version.number} answers for frames taken from now on.")
    return redirect("stream", version.stream_id)
