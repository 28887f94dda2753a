"""Uploading lab results, and seeing what became of them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.jobs.kinds import is_pending
from beltlab.lab.importing import Delivery, import_file
from beltlab.lab.models import LabImport
from beltlab.lab.reading.results import Problem, Rejected
from frontend.forms.uploads import LabForm
from frontend.pages import answer_poll, page

RESULTS_A_PAGE = 100


@page
def upload(request: HttpRequest, access: Access) -> HttpResponse:
    plants = access.all(Plant, Action.IMPORT_RESULTS)
    sent = (request.POST, request.FILES) if request.method == "POST" else ()
    form = LabForm(plants, *sent, initial={"plant": request.GET.get("plant")})
    problems: list[Problem] = []
    if form.is_valid():
        given = dict(form.cleaned_data)
        try:
            source, new = import_file(
                given.pop("plant"), given.pop("file"), Delivery(access.name, **given)
            )
        except Rejected as error:
            problems = error.problems
        else:
            if not new:
                messages.info(request, "This file was imported before. Nothing has changed.")
            return redirect("lab-import", source.pk)
    imports = access.all(LabImport).select_related("plant", "lab").order_by("-pk")[:20]
    context = {"form": form, "plants": plants, "problems": problems, "imports": imports}
    return render(request, "lab.html", context)


@page
def imported(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    source = access.get(LabImport, pk)
    waiting = is_pending("compare", source.results.values("sample"))
    if poll := answer_poll(request, waiting):
        return poll
    results = source.results.select_related("sample").prefetch_related("sample__comparisons")
    listed = Paginator(results.order_by("pk"), RESULTS_A_PAGE).get_page(request.GET.get("page"))
    rows = [
        (result, [c for c in result.sample.comparisons.all() if c.quantity == result.quantity])
        for result in listed
    ]
    context = {"source": source, "results": listed, "rows": rows, "waiting": waiting}
    return render(request, "lab_import.html", context)


@page
def original(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    source = access.get(LabImport, pk)
    return FileResponse(source.file.open("rb"), as_attachment=True, filename=source.name)
