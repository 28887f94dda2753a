"""Samples: the list, one sample's frames and history, and taking a new one."""

from operator import attrgetter
from typing import Any

import segno
from django.contrib import messages
from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.lab import revising, states
from beltlab.lab.models import IS_LATEST, LabResult, Sample
from beltlab.lab.repeatability import repeatabilities
from beltlab.lab.windows import frames_of, take_sample
from beltlab.quality.compared_samples import is_unsettled
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports.charts.curves import lab_curves
from beltlab.reports.charts.parts import Chart
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from frontend.forms.fields import is_id
from frontend.forms.samples import PurposeForm, SampleFilter
from frontend.pages import answer_poll, page
from frontend.stale_forms import refuse_if_stale

SAMPLES_A_PAGE = 50
FRAMES_SHOWN = 48


@page
def samples(request: HttpRequest, access: Access) -> HttpResponse:
    form = SampleFilter(access.all(Plant), request.GET)
    if not form.is_valid():
        raise Http404
    rows = _matching_samples(access, **form.cleaned_data)
    before = request.GET.get("before", "")
    if is_id(before):
        rows = rows.filter(pk__lt=int(before))
    current = Prefetch("results", LabResult.objects.filter(IS_LATEST), to_attr="current")
    rows = rows.select_related("plant").prefetch_related(current).order_by("-pk")
    # One more tells whether there are earlier ones. To count would work out every sample's state.
    fetched = list(rows[: SAMPLES_A_PAGE + 1])
    shown = fetched[:SAMPLES_A_PAGE]
    earlier = shown[-1].pk if len(fetched) > SAMPLES_A_PAGE else None
    return render(request, "lab/samples.html", {"form": form, "samples": shown, "earlier": earlier})


def _matching_samples(access: Access, plant: Plant | None, state: str, code: str) -> QuerySet[Any]:
    rows = states.with_states(access.all(Sample))
    if code:
        rows = rows.filter(code__icontains=code)
    if plant:
        rows = rows.filter(plant=plant)
    if state:
        rows = rows.filter(**{state: True})
    elif not code:
        rows = rows.filter(by_scale=False)
    return rows


@page
def sample(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    sample = access.get(Sample, pk)
    only_this_sample = Sample.objects.filter(pk=pk)
    waiting = is_unsettled(only_this_sample.values("pk"))
    poll_answer = answer_poll(request, waiting)
    if poll_answer:
        return poll_answer

    if request.method == "POST":
        access.require(Action.IMPORT_RESULTS, sample.plant_id)
    purpose_form = PurposeForm(request.POST or None, initial={"purpose": sample.purpose})
    refuse_if_stale(request, purpose_form)
    if purpose_form.is_valid():
        try:
            revising.set_purpose(sample, by=access.name, **purpose_form.cleaned_data)
        except BadInput as error:
            messages.error(request, str(error))
        return redirect("sample", pk)

    revisions = sample.results.select_related("lab", "source", "undoes")
    revisions = revisions.prefetch_related("replaced_by")
    results = list(revisions.order_by("pk"))
    current_results = [result for result in results if not hasattr(result, "replaced_by")]
    sievings = _sievings_by_name(current_results)
    changes = sample.changes.select_related("source", "undoes")
    history = sorted([*results, *changes], key=attrgetter("created_at"))
    outdated_ids = outdated_training_samples().filter(result__sample=sample).values("version")
    frames = frames_of(sample)
    context = {
        "sample": sample,
        "plant": sample.plant,
        "waiting": waiting,
        "frames": frames[:FRAMES_SHOWN],
        "frame_count": len(frames),
        "current": current_results,
        "history": history,
        "comparisons": sample.comparisons.select_related("stream__plant"),
        "chart": _chart_of_sievings(sievings),
        "sievings": sievings,
        "outdated": ModelVersion.objects.filter(pk__in=outdated_ids).select_related("stream"),
        "repeatabilities": repeatabilities(only_this_sample),
        "purpose": purpose_form,
    }
    return render(request, "lab/sample.html", context)


def _sievings_by_name(results: list[LabResult]) -> dict[str, LabResult]:
    sievings: dict[str, LabResult] = {}
    for result in results:
        if result.curve and result.status != LabResult.Status.RETRACTED:
            sievings[_("Test {number}").format(number=len(sievings) + 1)] = result
    return sievings


def _chart_of_sievings(sievings: dict[str, LabResult]) -> Chart | None:
    curves = {name: result.curve for name, result in sievings.items() if result.curve}
    return lab_curves(curves) if curves else None


@require_POST
@page
def take(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Note that a sample is being taken from the stream now, and go on to print its label."""
    stream = access.get(Stream, pk, Action.IMPORT_RESULTS)
    purpose = Sample.Purpose.PROMPTED if "prompted" in request.POST else Sample.Purpose.ROUTINE
    try:
        sample = take_sample(stream, purpose)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("stream", pk)
    return redirect(reverse("label", args=[sample.pk]) + "?print")


@page
def label(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Show a sample's label. Its QR code holds the code, for a scanner to type in any program."""
    sample = access.get(Sample, pk)
    qr_image = segno.make_qr(sample.code, error="q").svg_data_uri(scale=4, border=2)
    context = {"sample": sample, "plant": sample.plant, "qr": qr_image}
    return render(request, "lab/label.html", context)
