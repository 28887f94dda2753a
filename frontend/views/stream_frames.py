"""A stream's earlier frames, and its models."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from beltlab.accounts.access import Access
from beltlab.frames import intake
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.streams.models import Stream
from beltlab.streams.thinned import thinned_until
from beltlab.training.models import TrainingRun
from frontend.gallery import gallery_context
from frontend.pages import answer_poll, page

FRAMES_A_PAGE = 24
RECENT_RUNS = 6
LISTED_VERSIONS = 5


@dataclass(frozen=True)
class ModelsPanel:
    """One quantity's models."""

    overview_row: OverviewRow
    run: TrainingRun | None
    """The latest training run."""
    versions: QuerySet[ModelVersion]


@page
def stream_frames(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk)
    started_runs = stream.training_runs.exclude(state=TrainingRun.State.DRAFT)
    runs = list(started_runs.defer("log").order_by("-pk")[:RECENT_RUNS])
    rows = overview_rows(Stream.objects.filter(pk=pk))
    # A camera that streams always has a frame under way.
    is_estimating = intake.is_busy(stream) and not any(row.is_streaming for row in rows)
    waiting = is_estimating or any(run.is_open for run in runs)
    poll_response = answer_poll(request, waiting)
    if poll_response:
        return poll_response

    context = {
        "stream": stream,
        "waiting": waiting,
        "panels": [_models_panel(row, runs) for row in rows],
        "has_set_aside": Frame.set_aside_on(stream).exists(),
        "thinned_until": thinned_until(stream.pk),
    }
    context |= gallery_context(request, stream.frames.all(), FRAMES_A_PAGE)
    return render(request, "stream_frames.html", context)


def _models_panel(row: OverviewRow, runs: list[TrainingRun]) -> ModelsPanel:
    run = next((run for run in runs if run.quantity == row.quantity), None)
    return ModelsPanel(row, run, _latest_versions(row.stream, row.quantity))


def _latest_versions(stream: Stream, quantity: str) -> QuerySet[ModelVersion]:
    """List trained versions. One is `outdated` if a result that it learnt from has changed."""
    outdated_samples = outdated_training_samples().filter(version=OuterRef("pk"))
    versions = stream.versions.filter(quantity=quantity, number__gt=0).order_by("-number")
    return versions.annotate(outdated=Exists(outdated_samples))[:LISTED_VERSIONS]
