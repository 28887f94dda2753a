"""Results by keyboard: entering, correcting and retracting."""

from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.lab import revising
from beltlab.lab.importing import enter_result
from beltlab.lab.models import BY_SCALE, LabResult, Sample
from beltlab.lab.planner import which_sample_key
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.results import Question, Reading, Rejected, Unclear
from beltlab.reports.charts.curves import lab_curves
from estimators.errors import BadInput
from estimators.quantity import LabTest
from frontend.forms.fields import reason_in
from frontend.forms.lab import ReasonForm, SampleForm, answers_in
from frontend.forms.lab_results import RESULT_FORMS, ResultForm, SieveForm
from frontend.pages import is_from_htmx, page

MOST_SUGGESTED_SAMPLES = 200


@page
def type_result(request: HttpRequest, access: Access, pk: int, kind: str) -> HttpResponse:
    plant = access.get(Plant, pk, Action.IMPORT_RESULTS)
    if kind not in RESULT_FORMS:
        raise Http404
    initial = _last_worksheet_emptied(plant) if kind == LabTest.SIEVE else {}
    form = RESULT_FORMS[kind](request.POST or None, initial=initial)
    # While someone types, the page asks what the values come to.
    if is_from_htmx(request):
        return render(request, "lab/as_typed.html", _outcome_context(form, plant))

    sample_form = SampleForm(
        _belt_names(plant, kind),
        request.POST or None,
        initial={"sample": request.GET.get("sample")},
    )
    answers = answers_in(request.POST) if request.POST else _sample_in_address(request)
    reason = reason_in(request.POST)
    questions: list[Question] = []
    if form.is_valid() and sample_form.is_valid():
        given = sample_form.cleaned_data
        reading = sample_form.applied_to(form.reading)
        upload = LabUpload(access.name, given["lab"], reason=reason, answers=answers)
        try:
            sample = enter_result(plant, reading, upload, given["key"])
        except Unclear:
            sample_form.add_error("stream", _("Choose the belt that was sampled at that time."))
            sample_form.add_error(None, _("Nothing is saved yet. Say which belt was sampled."))
        except Rejected as error:
            questions = list(error.questions)
            # With its answer given, the question alone would not say what is still wrong.
            if not questions or questions[0].key in answers:
                sample_form.add_error(None, str(error))
        except BadInput as error:
            sample_form.add_error(None, str(error))
        else:
            messages.success(request, _saved_message(sample, reading))
            return redirect(request.path)

    keys = [*answers, *(question.key for question in questions)]
    waiting = (
        plant.samples.exclude(BY_SCALE)
        .exclude(Exists(LabResult.objects.filter(sample=OuterRef("pk"), kind=kind)))
        .exclude(starts_at=None)
        .order_by("-pk")
    )
    context = {
        "title": form.title,
        "sample_form": sample_form,
        "reason": reason,
        "questions": [(question, answers.get(question.key)) for question in questions],
        "answers": answers,
        "may_correct": any(key.startswith("changed:") for key in keys),
        "waiting": waiting[:MOST_SUGGESTED_SAMPLES],
    }
    return render(request, "lab/entry.html", context | _outcome_context(form, plant))


def _sample_in_address(request: HttpRequest) -> dict[str, str]:
    """A link from a sample's page says which sample it means, since codes come again."""
    code = request.GET.get("sample")
    sample_id = request.GET.get("id")
    if code and sample_id:
        return {which_sample_key(code): sample_id}
    return {}


def _last_worksheet_emptied(plant: Plant) -> dict[str, Any]:
    """Start from the sieves of the last typed worksheet, since a lab keeps to its sieves."""
    typed = LabResult.objects.filter(sample__plant=plant).exclude(entry_key=None)
    last = typed.filter(kind=LabTest.SIEVE).last()
    if last is None:
        return {}
    return SieveForm.initial_like(last)


def _belt_names(plant: Plant, kind: str) -> list[str]:
    """Name the belts that a sample for this kind of test can come from."""
    streams = plant.streams.all()
    return [stream.name for stream in streams if stream.is_belt and stream.is_tested_by(kind)]


def _saved_message(sample: Sample, reading: Reading) -> str:
    link = format_html('<a href="{}">{}</a>', reverse("sample", args=[sample.pk]), sample)
    remarks = []
    if reading.invalid:
        remarks.append(_("It is invalid: {why}.").format(why=reading.invalid))
    if reading.stream and sample.has_own_frames:
        remarks.append(_("The belt was not needed: the sample keeps the frames that it has."))
    text = _("Saved for {sample}: {result}. {remarks}")
    return format_html(text, sample=link, result=str(reading), remarks=" ".join(remarks))


def _outcome_context(form: ResultForm, plant: Plant) -> dict[str, Any]:
    """Fill `lab/outcome.html`, which shows what the typed values come to."""
    context: dict[str, Any] = {"form": form, "plant": plant}
    if not form.is_valid():
        return context
    context["reading"] = form.reading
    curve = form.reading.curve
    if curve:
        context["chart"] = lab_curves({"Lab": curve})
    return context


@page
def correct(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    result = access.get(LabResult, pk, Action.IMPORT_RESULTS)
    plant = result.sample.plant
    form_class = RESULT_FORMS[result.kind]
    form = form_class(request.POST or None, initial=form_class.initial_for(result))
    if is_from_htmx(request):
        return render(request, "lab/as_typed.html", _outcome_context(form, plant))

    reason_form = ReasonForm(request.POST or None)
    if form.is_valid() and reason_form.is_valid():
        try:
            revising.correct(result, form.reading, access.name, reason_form.cleaned_data["reason"])
            return redirect("sample", result.sample_id)
        except BadInput as error:
            reason_form.add_error(None, str(error))
    context = {
        "title": _("Correct the result of {sample}").format(sample=result.sample),
        "result": result,
        "reason_form": reason_form,
    }
    return render(request, "lab/entry.html", context | _outcome_context(form, plant))


@page
def retract(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    result = access.get(LabResult, pk, Action.IMPORT_RESULTS)
    form = ReasonForm(request.POST or None)
    if form.is_valid():
        try:
            revising.retract(result, access.name, form.cleaned_data["reason"])
            return redirect("sample", result.sample_id)
        except BadInput as error:
            form.add_error(None, str(error))
    return render(request, "lab/retract.html", {"result": result, "form": form})
