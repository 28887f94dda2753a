"""Estimate against lab: across plants, for one plant, and for one sample."""

from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from beltlab.accounts.access import Access
from beltlab.lab.models import LabResult
from beltlab.lab.windows import frames_of
from beltlab.quality.models import Comparison
from beltlab.reports import curve_tables, validation
from beltlab.reports.charts.curves import grading, sieve_rows
from beltlab.reports.documents import Document
from beltlab.spreadsheets import FORMATS
from estimators.quantities import QUANTITIES
from frontend.documents import build_from_filters, download_table, issue, show
from frontend.forms.filters import AgreementFilter
from frontend.pages import page

MOST_FRAMES_SHOWN = 24


@page
def against_lab(request: HttpRequest, access: Access) -> HttpResponseBase:
    def build_document(**filters: Any) -> Document:
        return validation.against_lab(access, validation.Selection(**filters))

    form = AgreementFilter(access, request.GET)
    document = build_from_filters(form, build_document)
    plant = validation.Selection(**form.cleaned_data).only_plant
    if document and request.method == "POST":
        return issue(request, access, document, plant)
    return show(request, document, "agreement.html", lambda: {"filters": form, "plant": plant})


@page
def comparison(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    comparison = access.get(Comparison, pk)
    sample = comparison.sample
    rows = sieve_rows(comparison)
    extension = request.GET.get("format", "")
    if rows and extension in FORMATS:
        return download_table(access, sample.code, curve_tables.one_sample(rows), extension)

    lab_test = QUANTITIES[comparison.quantity].lab_test
    results = LabResult.objects.filter(sample=sample, kind=lab_test, replaced_by=None)
    frames = [frame for frame in frames_of(sample) if frame.stream_id == comparison.stream_id]
    context = {
        "comparison": comparison,
        "stream": comparison.stream,
        "rows": rows,
        "chart": grading(rows) if rows else None,
        "frames": frames[:MOST_FRAMES_SHOWN],
        "results": results.select_related("lab", "source").order_by("pk"),
    }
    return render(request, "comparison.html", context)
