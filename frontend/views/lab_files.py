"""Lab files: sending one, and what became of it; exports and templates."""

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
from beltlab.frames.models import FILE_NAME_LENGTH
from beltlab.lab import exporting, layouts
from beltlab.lab.importing import earlier_import, import_file, read_lab_upload, was_undone
from beltlab.lab.models import IS_LATEST, Lab, LabDraft, LabImport, LabLayout, LabResult, Sample
from beltlab.lab.previewing import Authority, preview
from beltlab.lab.repeatability import repeatabilities
from beltlab.lab.revising import undo_import
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.proposing.own_layouts import TEMPLATES
from beltlab.lab_reader.results import Rejected
from beltlab.quality.compared_samples import is_unsettled
from beltlab.quality.models import Comparison
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from frontend.downloads import download_spreadsheet
from frontend.forms.fields import reason_in
from frontend.forms.filters import ExportChoice
from frontend.forms.lab import LabFileForm
from frontend.pages import answer_poll, page

RESULTS_A_PAGE = 100
LISTED_IMPORTS = 20
REPEATABILITY_SAMPLES = 2000
"""A lab's repeatability is worked out from this many of the latest samples."""
DRAFTS_LAST = timedelta(days=2)


@page
def home(request: HttpRequest, access: Access) -> HttpResponse:
    """Show the lab's page, and take the file that is sent from it."""
    plants = access.all(Plant, Action.IMPORT_RESULTS)
    if request.method == "POST":
        form = LabFileForm(plants, request.POST, request.FILES)
    else:
        form = LabFileForm(plants, initial={"plant": request.GET.get("plant")})
    if form.is_valid():
        try:
            return _receive_file(request, access, **form.cleaned_data)
        except Rejected as error:
            form.add_error("file", str(error))
    imports = access.all(LabImport).select_related("plant", "lab").order_by("-pk")
    recent_samples = access.all(Sample).order_by("-pk")[:REPEATABILITY_SAMPLES]
    context = {
        "form": form,
        "plants": plants,
        "labs": Lab.objects.filter(pk__in=LabImport.objects.filter(plant__in=plants).values("lab")),
        "export": ExportChoice(access.all(Plant)),
        "templates": TEMPLATES,
        "imports": imports[:LISTED_IMPORTS],
        "layouts": layouts.standing(access.all(LabLayout, Action.IMPORT_RESULTS)),
        "repeatabilities": repeatabilities(recent_samples),
    }
    return render(request, "lab/home.html", context)


@only_young_collections()
def _receive_file(
    request: HttpRequest, access: Access, plant: Plant, file: ContentFile[bytes], lab: str
) -> HttpResponse:
    """Import a file that needs no confirming and raises no question. Keep any other as a draft."""
    data = read_lab_upload(file)
    earlier = earlier_import(plant, data)
    if earlier:
        return redirect_to_import(request, earlier, is_new=False)
    upload = LabUpload(access.name, lab)
    previewed = preview(plant, data, upload)
    if previewed.failure and not any(any(row) for grid in previewed.grids for row in grid.rows):
        raise Rejected(previewed.problems)
    # Whoever has undone a file has seen something wrong with how it was read.
    needs_a_look = previewed.problems or previewed.sheet.assumed or was_undone(plant, data)
    if previewed.authority != Authority.NONE and not needs_a_look:
        source, is_new = import_file(plant, ContentFile(data, file.name), upload, seen=previewed)
        return redirect_to_import(request, source, is_new)

    LabDraft.objects.filter(created_at__lt=timezone.now() - DRAFTS_LAST).delete()
    name = (file.name or "")[-FILE_NAME_LENGTH:]
    draft = LabDraft.objects.create(plant=plant, lab=lab, name=name, data=data)
    return redirect("lab-draft", draft.pk)


def redirect_to_import(request: HttpRequest, source: LabImport, is_new: bool) -> HttpResponse:
    if not is_new:
        messages.info(request, _("This file was imported before. Nothing has changed."))
    return redirect("lab-import", source.pk)


@page
def imported(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """List an import's results, each beside the camera's estimates."""
    source = access.get(LabImport, pk)
    waiting = is_unsettled(source.results.values("sample"))
    poll_response = answer_poll(request, waiting)
    if poll_response:
        return poll_response
    results = source.results.select_related("sample").prefetch_related("replaced_by")
    results = results.prefetch_related("sample__comparisons__stream__plant").order_by("pk")
    listed = Paginator(results, RESULTS_A_PAGE).get_page(request.GET.get("page"))
    rows = [(result, _comparisons_of(result)) for result in listed]
    context = {
        "source": source,
        "results": listed,
        "rows": rows,
        "waiting": waiting,
        "changed_samples": source.sample_changes.values("sample").distinct().count(),
        "staying": source.results.filter(IS_LATEST).count() if source.undone_at else 0,
    }
    return render(request, "lab/import.html", context)


def _comparisons_of(result: LabResult) -> list[Comparison]:
    return [
        comparison
        for comparison in result.sample.comparisons.all()
        if QUANTITIES[comparison.quantity].lab_test == result.kind
    ]


@page
def original(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    source = access.get(LabImport, pk)
    return FileResponse(source.file.open("rb"), as_attachment=True, filename=source.name)


@require_POST
@page
def undo(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    source = access.get(LabImport, pk, Action.IMPORT_RESULTS)
    try:
        undo_import(source, access.name, reason_in(request.POST))
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("lab-import", pk)


@require_POST
@page
def forget_layout(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    layouts.forget(access.get(LabLayout, pk, Action.IMPORT_RESULTS))
    messages.success(
        request, _("The next file of that layout will be shown before it is imported.")
    )
    return redirect("lab")


@page
def export(request: HttpRequest, access: Access) -> FileResponse:
    form = ExportChoice(access.all(Plant), request.GET)
    if not form.is_valid():
        raise Http404
    plant = form.cleaned_data["plant"]
    tables = exporting.tables_of(plant, exporting.exportable(plant))
    return download_spreadsheet(f"{plant} lab results", form.cleaned_data["format"], tables)


@page
def template(request: HttpRequest, access: Access) -> FileResponse:
    name = request.GET.get("name", "")
    if name not in TEMPLATES:
        raise Http404
    return download_spreadsheet(name, "xlsx", {name: [list(TEMPLATES[name])]})
