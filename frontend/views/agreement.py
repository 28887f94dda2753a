"""Estimate against lab: across plants, for one plant, and for one sample."""

from collections import defaultdict
from datetime import UTC, timedelta

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.models import TEST_OF, LabResult
from beltlab.lab.windows import frames_of
from beltlab.quality.models import Comparison
from beltlab.quality.summaries import summarise
from beltlab.streams.models import QuantityName
from frontend import charts
from frontend.forms.filters import AgreementFilter
from frontend.pages import page

MOST_SAMPLES = 2000
SAMPLES_A_PAGE = 25
PERIODS = (7, 30, 90, 365)


@page
def against_lab(request: HttpRequest, access: Access) -> HttpResponse:
    form = AgreementFilter(request.GET)
    if not form.is_valid():
        raise Http404
    wanted = form.cleaned_data
    plant = access.get(Plant, wanted["plant"]) if wanted["plant"] else None
    rows = access.all(Comparison).select_related("sample", "stream__plant", "version")
    rows = (rows.filter(stream__plant=plant) if plant else rows).order_by("-captured_at")
    quantity = wanted["quantity"] or rows.values_list("quantity", flat=True).first() or "psd"
    rows = rows.filter(quantity=quantity)
    if wanted["days"]:
        rows = rows.filter(captured_at__gte=timezone.now() - timedelta(days=wanted["days"]))

    scored = list(rows.filter(reason="")[:MOST_SAMPLES])
    summary = summarise(quantity, scored)
    by_plant = defaultdict(list)
    for comparison in scored:
        by_plant[comparison.stream.plant].append(comparison)
    drawn = []
    if scored:
        zone = plant.zone if plant else UTC
        drawn = [charts.parity(quantity, scored), charts.differences(summary.unit, scored, zone)]
    if quantity == QuantityName.PSD and summary.lines:
        drawn.append(charts.by_sieve(summary))
    context = {
        "quantities": QuantityName.choices,
        "quantity": quantity,
        "plants": access.all(Plant),
        "plant": plant,
        "periods": PERIODS,
        "days": wanted["days"],
        "summary": summary,
        "capped": len(scored) == MOST_SAMPLES,
        "by_plant": [(p, summarise(quantity, by_plant[p])) for p in sorted(by_plant, key=str)],
        "charts": drawn,
        "samples": Paginator(rows, SAMPLES_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "agreement.html", context)


@page
def comparison(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    c = access.get(Comparison, pk)
    rows = c.sieves_mm and charts.sieve_rows(c.sieves_mm, c.estimate, c.interval, c.inferred, c.lab)
    results = LabResult.objects.filter(sample=c.sample, kind=TEST_OF[c.quantity]).order_by("pk")
    frames = [frame for frame in frames_of(c.sample) if frame.stream_id == c.stream_id]
    context = {
        "comparison": c,
        "stream": c.stream,
        "rows": rows,
        "chart": rows and charts.grading(rows),
        "frames": frames[:24],
        "results": results.filter(replaced_by=None).select_related("lab", "source"),
    }
    return render(request, "comparison.html", context)
