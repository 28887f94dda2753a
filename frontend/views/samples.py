"""Samples: the list, one sample's frames and history, fixing its match, and taking a new one."""

from datetime import timedelta

import segno
from django.contrib import messages
from django.db.models import Prefetch
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.frames.models import Frame
from beltlab.lab import revising, states
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.repeatability import repeatabilities
from beltlab.lab.windows import frames_of, take_sample
from beltlab.quality.compared_samples import is_unsettled
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports.charts.curves import lab_curves
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from frontend.forms.fields import is_id
from frontend.forms.samples import PurposeForm, SampleFilter, WindowForm
from frontend.pages import answer_poll, page

SAMPLES_A_PAGE, FRAMES_SHOWN, NEIGHBOURS = 50, 48, 12


@page
def samples(request: HttpRequest, access: Access) -> HttpResponse:
    if not (form := SampleFilter(access.all(Plant), request.GET)).is_valid():
        raise Http404
    plant, state, code = (form.cleaned_data[name] for name in ("plant", "state", "code"))
    rows = states.with_states(access.all(Sample))
    rows = rows.filter(code__icontains=code) if code else rows
    if is_id(before := request.GET.get("before", "")):
        rows = rows.filter(pk__lt=int(before))
    rows = rows.filter(**({"plant": plant} if plant else {}), **({state: True} if state else {}))
    current = Prefetch("results", LabResult.objects.filter(replaced_by=None), "current")
    rows = rows.select_related("plant").prefetch_related(current).order_by("-pk")
    listed = list(rows[: SAMPLES_A_PAGE + 1])  # To count them would work out every sample's state.
    earlier = listed[SAMPLES_A_PAGE:] and listed[-2].pk
    context = {"form": form, "samples": listed[:SAMPLES_A_PAGE], "earlier": earlier}
    return render(request, "lab/samples.html", context)


@page
def sample(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    sample = access.get(Sample, pk)
    if poll := answer_poll(
        request, waiting := is_unsettled(Sample.objects.filter(pk=pk).values("pk"))
    ):
        return poll
    purpose = PurposeForm(request.POST or None, initial={"purpose": sample.purpose})
    if request.method == "POST":
        access.require(Action.IMPORT_RESULTS, sample.plant_id)
    if purpose.is_valid():
        revising.set_purpose(sample, by=access.name, **purpose.cleaned_data)
        return redirect("sample", pk)
    results = list(sample.results.select_related("lab", "source", "replaced_by").order_by("pk"))
    current = [r for r in results if not hasattr(r, "replaced_by")]
    curves = {
        f"Test {n}": r.curve
        for n, r in enumerate(current, 1)
        if r.curve and r.status != "retracted"
    }
    outdated = outdated_training_samples().filter(result__sample=sample).values("version")
    context = {
        "sample": sample,
        "plant": sample.plant,
        "waiting": waiting,
        "frames": (frames := frames_of(sample))[:FRAMES_SHOWN],
        "frame_count": len(frames),
        "current": current,
        "history": sorted([*results, *sample.changes.all()], key=lambda row: row.created_at),
        "comparisons": sample.comparisons.select_related("stream__plant"),
        "chart": curves and lab_curves(curves),
        "outdated": ModelVersion.objects.filter(pk__in=outdated).select_related("stream"),
        "repeatabilities": repeatabilities(Sample.objects.filter(pk=pk)),
        "purpose": purpose,
    }
    return render(request, "lab/sample.html", context)


@page
def match(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    sample = access.get(Sample, pk, Action.IMPORT_RESULTS)
    plant, own = sample.plant, frames_of(sample)
    local = {
        n: t.astimezone(plant.zone).replace(tzinfo=None)
        for n in ("starts_at", "ends_at")
        if (t := getattr(sample, n))
    }
    by_window = request.POST if "starts_at" in request.POST else None
    window = WindowForm(plant, by_window, initial={"stream": sample.stream_id, **local})
    try:
        if window.is_valid():
            given = window.cleaned_data
            span = given["starts_at"], given["ends_at"]
            revising.match_to_window(sample, given["stream"], span, access.name, given["reason"])
            return redirect("sample", pk)
        if request.method == "POST" and not by_window:
            chosen = _chosen_frames(request, access)
            revising.match_to_frames(
                sample, chosen, access.name, request.POST.get("reason", "")[:1000]
            )
            return redirect("sample", pk)
    except BadInput as error:
        messages.error(request, str(error))
    others = (
        states.with_states(plant.samples.exclude(pk=pk))
        .filter(untested=True)
        .exclude(starts_at=None)
    )
    context = {"sample": sample, "window": window, "own": own, "frames": _candidates(sample, own)}
    return render(request, "lab/match.html", context | {"others": others.order_by("-pk")[:100]})


def _chosen_frames(request: HttpRequest, access: Access) -> list[Frame]:
    def numbers(name: str) -> list[int]:
        return [int(text) for text in request.POST.getlist(name) if is_id(text)]

    if other := numbers("other"):
        return frames_of(access.get(Sample, other[0], Action.IMPORT_RESULTS))
    return [access.get(Frame, pk, Action.IMPORT_RESULTS) for pk in numbers("frame")]


def _candidates(sample: Sample, own: list[Frame]) -> list[Frame]:
    """Its own frames, and on each stream those just before and after."""
    first = sample.starts_at or sample.sampled_at or sample.created_at
    last = max([first, *(frame.captured_at for frame in own)]) + timedelta(microseconds=1)
    found = {frame.pk: frame for frame in own}
    streams = {frame.stream for frame in own[:1]} or (
        [sample.stream] if sample.stream else sample.plant.streams.all()
    )
    for stream in streams:
        before = stream.frames.filter(captured_at__lt=first).order_by("-captured_at")
        after = stream.frames.filter(captured_at__gte=last).order_by("captured_at")
        found |= {frame.pk: frame for frame in (*before[:NEIGHBOURS], *after[:NEIGHBOURS])}
    return sorted(found.values(), key=lambda frame: (frame.stream_id, frame.captured_at))


@require_POST
@page
def take(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.IMPORT_RESULTS)
    purpose = Sample.Purpose.PROMPTED if "prompted" in request.POST else Sample.Purpose.ROUTINE
    try:
        return redirect(reverse("label", args=[take_sample(stream, purpose).pk]) + "?print")
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("stream", pk)


@page
def label(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Its QR code holds the sample's code, so that a scanner types it into any program."""
    sample = access.get(Sample, pk)
    code = segno.make_qr(sample.code, error="q").svg_data_uri(scale=4, border=2)
    return render(request, "lab/label.html", {"sample": sample, "plant": sample.plant, "qr": code})
