"""Results by keyboard: entering, correcting and retracting."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.lab import revising
from beltlab.lab.importing import LabUpload, enter
from beltlab.lab.models import LabResult
from beltlab.lab_reader.results import Question, Rejected
from beltlab.reports.charts.curves import lab_curves
from estimators.errors import BadInput
from frontend.forms.lab import (
    RESULT_FORMS,
    ReasonForm,
    ResultForm,
    SampleForm,
    SieveForm,
    answers_in,
)
from frontend.pages import page

TITLES = {
    "sieve": _("Sieve worksheet"),
    "scale": _("Scale result"),
    "spectro": _("Spectrograph result"),
}


@page
def enter_result(request: HttpRequest, access: Access, pk: int, kind: str) -> HttpResponse:
    plant = access.get(Plant, pk, Action.IMPORT_RESULTS)
    if kind not in RESULT_FORMS:
        raise Http404
    belts = [s.name for s in plant.streams.all() if s.adds_up and s.is_tested_by(kind)]
    form = RESULT_FORMS[kind](request.POST or None, initial=_like_the_last(plant, kind))
    if "HX-Request" in request.headers:
        return render(request, "lab/outcome.html", _outcome(form, plant))
    whose = SampleForm(belts, request.POST or None, initial={"sample": request.GET.get("sample")})
    questions: list[Question] = []
    answers, reason = answers_in(request.POST), request.POST.get("reason", "")[:1000]
    if form.is_valid() and whose.is_valid():
        reading = replace(form.reading, **whose.circumstances())
        delivery = LabUpload(access.name, whose.cleaned_data["lab"], reason=reason, answers=answers)
        try:
            sample = enter(plant, reading, delivery, whose.cleaned_data["key"])
        except BadInput as error:
            questions = list(error.questions) if isinstance(error, Rejected) else []
            if not questions:
                whose.add_error(None, str(error))
        else:
            link = format_html('<a href="{}">{}</a>', reverse("sample", args=[sample.pk]), sample)
            invalid = f" It is invalid: {reading.invalid}." if reading.invalid else ""
            messages.success(
                request, format_html("Saved for {}: {}.{}", link, str(reading), invalid)
            )
            return redirect(request.path)
    waiting = plant.samples.exclude(results__kind=kind).exclude(starts_at=None).order_by("-pk")
    context = {
        "title": TITLES[kind],
        "plant": plant,
        "form": form,
        "whose": whose,
        "reason": reason,
    }
    context |= {"questions": questions, "answers": answers, "waiting": waiting[:200]}
    return render(request, "lab/entry.html", context | _outcome(form, plant))


def _like_the_last(plant: Plant, kind: str) -> dict[str, Any]:
    """A lab keeps to its sieves."""
    last = LabResult.objects.filter(sample__plant=plant, kind="sieve", source=None).last()
    if kind != "sieve" or last is None:
        return {}
    earlier = SieveForm.initial_for(last)
    return {"values": earlier["values"], "sieves": [(size, "") for size, _ in earlier["sieves"]]}


def _outcome(form: ResultForm, plant: Plant) -> dict[str, Any]:
    reading = form.reading if form.is_valid() else None
    curve = reading and reading.curve
    return {
        "form": form,
        "plant": plant,
        "reading": reading,
        "sizes": curve and curve.sizes(plant.linear_sizes),
        "chart": curve and lab_curves({"Lab": curve}),
    }


@page
def correct(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    result = access.get(LabResult, pk, Action.IMPORT_RESULTS)
    plant, kind = result.sample.plant, RESULT_FORMS[result.kind]
    form, why = (
        kind(request.POST or None, initial=kind.initial_for(result)),
        ReasonForm(request.POST or None),
    )
    if "HX-Request" in request.headers:
        return render(request, "lab/outcome.html", _outcome(form, plant))
    if form.is_valid() and why.is_valid():
        try:
            revising.correct(result, form.reading, access.name, why.cleaned_data["reason"])
            return redirect("sample", result.sample_id)
        except BadInput as error:
            why.add_error(None, str(error))
    context = {"title": f"Correct the result of {result.sample}", "result": result, "why": why}
    return render(request, "lab/entry.html", context | _outcome(form, plant))


@page
def retract(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    result, form = (
        access.get(LabResult, pk, Action.IMPORT_RESULTS),
        ReasonForm(request.POST or None),
    )
    if form.is_valid():
        try:
            revising.retract(result, access.name, form.cleaned_data["reason"])
            return redirect("sample", result.sample_id)
        except BadInput as error:
            form.add_error(None, str(error))
    return render(request, "lab/retract.html", {"result": result, "form": form})
