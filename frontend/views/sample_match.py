"""Fixing by hand which frames show a sample: by a window of time, or by picking them."""

from collections.abc import Iterable
from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from beltlab.accounts.access import Access, Action
from beltlab.frames.models import Frame
from beltlab.lab import revising, states
from beltlab.lab.models import Sample
from beltlab.lab.windows import frames_of
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from frontend.forms.fields import is_id, reason_in
from frontend.forms.samples import WindowForm
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale

NEIGHBOURS = 12
"""Frames that are offered on each side of the sample's own."""
MOST_OTHER_SAMPLES = 100


@page
def match(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    sample = access.get(Sample, pk, Action.IMPORT_RESULTS)
    own_frames = frames_of(sample)
    window_form = _window_form(request, sample)
    refuse_if_stale(request, window_form)
    try:
        if window_form.is_valid():
            given = window_form.cleaned_data
            span = (given["starts_at"], given["ends_at"])
            revising.match_to_window(sample, given["stream"], span, access.name, given["reason"])
            return redirect("sample", pk)
        if request.method == "POST" and not window_form.is_bound:
            frames = _chosen_frames(request, access)
            revising.match_to_frames(sample, frames, access.name, reason_in(request.POST))
            return redirect("sample", pk)
    except BadInput as error:
        messages.error(request, str(error))
    # A result with a mistyped code belongs to the frames of a sample that still waits for one.
    others = states.with_states(sample.plant.samples.exclude(pk=pk))
    untested = others.filter(untested=True).exclude(starts_at=None)
    context = {
        "sample": sample,
        "window": window_form,
        "own": own_frames,
        "frames": _frames_to_offer(sample, own_frames),
        "others": untested.order_by("-pk")[:MOST_OTHER_SAMPLES],
    }
    return render(request, "lab/match.html", context)


def _window_form(request: HttpRequest, sample: Sample) -> WindowForm:
    """Make the form for a window. It is bound only if it, of the page's forms, was sent."""
    zone = sample.plant.zone
    initial: dict[str, object] = {"stream": sample.stream_id}
    if sample.starts_at:
        initial["starts_at"] = sample.starts_at.astimezone(zone).replace(tzinfo=None)
    if sample.ends_at:
        initial["ends_at"] = sample.ends_at.astimezone(zone).replace(tzinfo=None)
    data = request.POST if "starts_at" in request.POST else None
    return WindowForm(sample, data, initial=initial)


def _chosen_frames(request: HttpRequest, access: Access) -> list[Frame]:
    """Give all frames of the other sample that was chosen, or else those that were ticked."""
    other_ids = _posted_ids(request, "other")
    if other_ids:
        return frames_of(access.get(Sample, other_ids[0], Action.IMPORT_RESULTS))
    return [access.get(Frame, pk, Action.IMPORT_RESULTS) for pk in _posted_ids(request, "frame")]


def _posted_ids(request: HttpRequest, name: str) -> list[int]:
    return [int(text) for text in request.POST.getlist(name) if is_id(text)]


def _frames_to_offer(sample: Sample, own_frames: list[Frame]) -> list[Frame]:
    """List its own frames, and on each likely stream those just before and after."""
    starts_at = sample.starts_at or sample.sampled_at or sample.created_at
    own_times = [frame.captured_at for frame in own_frames]
    ends_at = max([starts_at, *own_times]) + timedelta(microseconds=1)
    frames = {frame.pk: frame for frame in own_frames}
    for stream in _likely_streams(sample, own_frames):
        before = stream.frames.filter(captured_at__lt=starts_at).order_by("-captured_at")
        after = stream.frames.filter(captured_at__gte=ends_at).order_by("captured_at")
        for frame in [*before[:NEIGHBOURS], *after[:NEIGHBOURS]]:
            frames[frame.pk] = frame
    return sorted(frames.values(), key=lambda frame: (frame.stream_id, frame.captured_at))


def _likely_streams(sample: Sample, own_frames: list[Frame]) -> Iterable[Stream]:
    if own_frames:
        return [own_frames[0].stream]
    if sample.stream:
        return [sample.stream]
    return revising.streams_for(sample)
