"""Estimate against lab: across plants, for one plant, and for one sample."""

from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.models import IS_LATEST, LabResult
from beltlab.lab.windows import frames_of
from beltlab.quality.models import Comparison
from beltlab.quality.trust import RECENT_SAMPLES
from beltlab.reports import curve_tables, validation
from beltlab.reports.charts.curves import grading
from beltlab.reports.documents import Document
from beltlab.reports.lab_summary import DRAWN_SAMPLES, lab_summary
from beltlab.reports.sieve_rows import sieve_rows
from beltlab.reports.standing import standing_of
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES
from frontend.documents import build_from_filters, download_table, issue, show
from frontend.forms.fields import RowFilter
from frontend.forms.filters import AgreementFilter
from frontend.pages import page
from frontend.table_links import links_for_samples

MOST_FRAMES_SHOWN = 24


@page
def against_lab(request: HttpRequest, access: Access) -> HttpResponseBase:
    """Show all quantities at a glance, unless the address asks for more than a plant."""
    if request.method != "POST" and request.GET.keys() <= {"plant"}:
        return _at_a_glance(request, access)
    return _statistics(request, access)


def _at_a_glance(request: HttpRequest, access: Access) -> HttpResponseBase:
    plant = RowFilter(access.all(Plant), "").clean(request.GET.get("plant"))
    streams = access.all(Stream).filter(retired_at=None)
    if plant:
        streams = streams.filter(plant=plant)
    context = {
        "plant": plant,
        "summary": lab_summary(streams),
        "drawn_samples": DRAWN_SAMPLES,
        "recent_samples": RECENT_SAMPLES,
        "table_links": links_for_samples(request, {"plant": plant.pk} if plant else {}),
    }
    return render(request, "lab_summary.html", context)


def _statistics(request: HttpRequest, access: Access) -> HttpResponseBase:
    def build_document(**filters: Any) -> Document:
        return validation.against_lab(access, validation.Selection(**filters))

    form = AgreementFilter(access, request.GET)
    document = build_from_filters(form, build_document)
    selection = validation.Selection(**form.cleaned_data)
    if document and request.method == "POST":
        return issue(request, access, document, selection.only_plant)

    def context() -> dict[str, Any]:
        standing = None
        if selection.stream and selection.quantity:
            standing = standing_of(selection.stream, selection.quantity)
        return {
            "filters": form,
            "plant": selection.only_plant,
            "standing": standing,
            "table_links": links_for_samples(request, selection.as_filters()) if document else [],
            "is_narrowed": bool(selection.as_filters().keys() - {"quantity"}),
        }

    return show(request, document, "agreement.html", context)


@page
def comparison(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    comparison = access.get(Comparison, pk)
    sample = comparison.sample
    rows = sieve_rows(comparison)
    extension = request.GET.get("format", "")
    if rows and extension in FORMATS:
        return download_table(access, sample.code, curve_tables.one_sample(rows), extension)

    lab_test = QUANTITIES[comparison.quantity].lab_test
    results = LabResult.objects.filter(IS_LATEST, sample=sample, kind=lab_test)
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
