"""Estimate against lab: across plants, for one plant, and for one sample."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from beltlab.accounts.access import Access
from beltlab.lab.models import LabResult
from beltlab.lab.windows import frames_of
from beltlab.quality.models import Comparison
from beltlab.reports import validation, validation_tables
from beltlab.reports.charts.curves import grading, sieve_rows
from beltlab.spreadsheets import FORMATS
from estimators.quantities import QUANTITIES
from frontend.documents import filtered, issue, one_table, show
from frontend.forms.filters import AgreementFilter
from frontend.pages import page


@page
def against_lab(request: HttpRequest, access: Access) -> HttpResponseBase:
    form = AgreementFilter(access, request.GET)
    document = filtered(
        form, lambda **given: validation.against_lab(access, validation.Selection(**given))
    )
    plant = validation.Selection(**form.cleaned_data).only_plant
    if document and request.method == "POST":
        return issue(request, access, document, plant)
    return show(request, document, "agreement.html", lambda: {"filters": form, "plant": plant})


@page
def comparison(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    c = access.get(Comparison, pk)
    rows = sieve_rows(c)
    if rows and (extension := request.GET.get("format", "")) in FORMATS:
        return one_table(access, c.sample.code, validation_tables.one_sample(rows), extension)
    results = LabResult.objects.filter(
        sample=c.sample, kind=QUANTITIES[c.quantity].lab_test
    ).order_by("pk")
    frames = [frame for frame in frames_of(c.sample) if frame.stream_id == c.stream_id]
    context = {
        "comparison": c,
        "stream": c.stream,
        "rows": rows,
        "chart": rows and grading(rows),
        "frames": frames[:24],
        "results": results.filter(replaced_by=None).select_related("lab", "source"),
    }
    return render(request, "comparison.html", context)
