"""Lab files: sending one, seeing how it is read, and what became of it; exports and templates."""

from datetime import timedelta

from django.contrib import messages
from django.core.files.base import ContentFile
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.lab import exporting
from beltlab.lab.importing import LabUpload, Preview, contents, earlier_import, import_file, preview
from beltlab.lab.models import Lab, LabDraft, LabImport, LabProfile, Sample
from beltlab.lab.repeatability import repeatabilities
from beltlab.lab.revising import undo_import
from beltlab.lab_reader.results import Rejected
from beltlab.quality.compared_samples import is_unsettled
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from frontend.downloads import download
from frontend.forms.filters import ExportChoice
from frontend.forms.lab import LabForm, answers_in
from frontend.pages import answer_poll, page
from frontend.previews import shown_preview

RESULTS_A_PAGE, RECENT_SAMPLES = 100, 2000
DRAFTS_LAST = timedelta(days=2)


@page
def upload(request: HttpRequest, access: Access) -> HttpResponse:
    plants = access.all(Plant, Action.IMPORT_RESULTS)
    sent = (request.POST, request.FILES) if request.method == "POST" else ()
    form = LabForm(plants, *sent, initial={"plant": request.GET.get("plant")})
    if form.is_valid():
        try:
            return _take(request, access, **form.cleaned_data)
        except Rejected as error:
            form.add_error("file", str(error))
    context = {
        "form": form,
        "plants": plants,
        "labs": Lab.objects.filter(labimport__plant__in=plants).distinct(),
        "export": ExportChoice(access.all(Plant)),
        "templates": exporting.TEMPLATES,
        "imports": access.all(LabImport).select_related("plant", "lab").order_by("-pk")[:20],
        "profiles": access.all(LabProfile, Action.IMPORT_RESULTS).select_related("plant", "lab"),
        "repeatabilities": repeatabilities(access.all(Sample).order_by("-pk")[:RECENT_SAMPLES]),
    }
    return render(request, "lab/home.html", context)


def _take(
    request: HttpRequest, access: Access, plant: Plant, file: ContentFile[bytes], lab: str
) -> HttpResponse:
    """A layout that this lab has confirmed before needs no click."""
    data, delivery = contents(file), LabUpload(access.name, lab)
    if earlier := earlier_import(plant, data):
        messages.info(request, _("This file was imported before. Nothing has changed."))
        return redirect("lab-import", earlier.pk)
    seen = preview(plant, data, delivery)
    if seen.profile and not seen.problems and "alike" not in seen.sheet.assumed:
        return _confirm(request, plant, ContentFile(data, file.name), delivery, seen)
    LabDraft.objects.filter(created_at__lt=timezone.now() - DRAFTS_LAST).delete()
    draft = LabDraft.objects.create(plant=plant, lab=lab, name=(file.name or "")[-255:], data=data)
    return redirect("lab-draft", draft.pk)


def _confirm(
    request: HttpRequest, plant: Plant, file: ContentFile[bytes], delivery: LabUpload, seen: Preview
) -> HttpResponse:
    source, new = import_file(plant, file, delivery, seen=seen)
    if not new:
        messages.info(request, _("This file was imported before. Nothing has changed."))
    return redirect("lab-import", source.pk)


@page
def draft(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    draft = access.get(LabDraft, pk, Action.IMPORT_RESULTS)
    answers, reason = answers_in(request.POST), request.POST.get("reason", "")[:1000]
    delivery = LabUpload(access.name, draft.lab, reason=reason, answers=answers)
    seen = preview(draft.plant, data := bytes(draft.data), delivery)
    # Only what was on the screen is imported, not what a changed answer has just made of it.
    as_shown = repr(sorted(answers.items()))
    if "confirm" in request.POST and request.POST["confirm"] == as_shown and not seen.problems:
        try:
            return _confirm(request, draft.plant, ContentFile(data, draft.name), delivery, seen)
        except Rejected as error:
            messages.error(request, str(error))
    context = {"draft": draft, "seen": seen, "reason": reason, "as_shown": as_shown}
    return render(request, "lab/preview.html", context | shown_preview(seen, answers, draft.plant))


@page
def imported(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    source = access.get(LabImport, pk)
    waiting = is_unsettled(source.results.values("sample"))
    if poll := answer_poll(request, waiting):
        return poll
    results = source.results.select_related("sample", "replaced_by")
    results = results.prefetch_related("sample__comparisons__stream__plant").order_by("pk")
    listed = Paginator(results, RESULTS_A_PAGE).get_page(request.GET.get("page"))
    rows = [
        (
            result,
            [
                c
                for c in result.sample.comparisons.all()
                if QUANTITIES[c.quantity].lab_test == result.kind
            ],
        )
        for result in listed
    ]
    context = {"source": source, "results": listed, "rows": rows, "waiting": waiting}
    return render(request, "lab/import.html", context)


@page
def original(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    source = access.get(LabImport, pk)
    return FileResponse(source.file.open("rb"), as_attachment=True, filename=source.name)


@require_POST
@page
def undo(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    source = access.get(LabImport, pk, Action.IMPORT_RESULTS)
    try:
        undo_import(source, access.name, request.POST.get("reason", "")[:1000])
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("lab-import", pk)


@require_POST
@page
def forget(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.get(LabProfile, pk, Action.IMPORT_RESULTS).delete()
    messages.success(
        request, _("The next file of that layout will be shown before it is imported.")
    )
    return redirect("lab")


@page
def export(request: HttpRequest, access: Access) -> FileResponse:
    if not (form := ExportChoice(access.all(Plant), request.GET)).is_valid():
        raise Http404
    plant, extension = form.cleaned_data["plant"], form.cleaned_data["format"]
    tables = exporting.tables_of(plant, exporting.exportable(plant))
    return download(f"{plant} lab results", extension, tables)


@page
def template(request: HttpRequest, access: Access) -> FileResponse:
    if (name := request.GET.get("name", "")) not in exporting.TEMPLATES:
        raise Http404
    return download(name, "xlsx", {name: exporting.TEMPLATES[name]})
