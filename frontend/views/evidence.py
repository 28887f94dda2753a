"""What a number rests on: its frames and samples, their set-up, its model, and single particles."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.estimates import totals
from beltlab.estimates.outlines import outlines_of
from beltlab.frames.capture import in_utc
from beltlab.frames.models import Frame
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.reports.documents import Column, Table, exact
from beltlab.reports.model_card import model_card, worst_samples
from beltlab.reports.wording import total_in_words
from beltlab.spreadsheets import FORMATS
from beltlab.streams import attachments
from beltlab.streams.models import SetupVersion, Stream
from estimators.errors import BadInput
from frontend.documents import one_table, show
from frontend.downloads import training_report
from frontend.forms.filters import EvidenceFilter
from frontend.gallery import newest_first
from frontend.pages import page

FRAMES_A_PAGE, MOST_SAMPLES, PARTICLES_A_PAGE = 24, 50, 120


@page
def period(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream, form = access.get(Stream, pk), EvidenceFilter(request.GET)
    if not form.is_valid():
        raise Http404
    quantity = form.cleaned_data["quantity"]
    try:
        start, end = (
            in_utc(form.cleaned_data[name], stream.plant.zone) for name in ("starts_at", "ends_at")
        )
        total = totals.total(stream, quantity, (start, end))
    except BadInput:
        raise Http404 from None
    inside = Q(captured_at__gte=start, captured_at__lt=end)
    spans = stream.setups.values_list("valid_from", "valid_until")
    changes = [start, *(time for span in spans for time in span if time and start < time < end)]
    context = {
        "stream": stream,
        "quantity": quantity,
        "total": total,
        "said": total_in_words(quantity, total),
        "versions": DeploymentHistory(stream, quantity).versions_during(start, end),
        "setups": sorted({stream.setup_at(time) for time in changes}, key=lambda setup: setup.pk),
        "comparisons": stream.comparisons.filter(inside, quantity=quantity)
        .select_related("sample")
        .order_by("-captured_at")[:MOST_SAMPLES],
    }
    return render(
        request,
        "evidence.html",
        context | newest_first(request, stream.frames.filter(inside), FRAMES_A_PAGE),
    )


@page
def setup(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    found = access.get(SetupVersion, pk)
    files = [name.replace("_", " ") for name in attachments.FIELDS if getattr(found, name)]
    return render(request, "setup.html", {"setup": found, "stream": found.stream, "files": files})


@page
def model(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    version = access.get(ModelVersion, pk)

    def context() -> dict[str, Any]:
        return {"version": version, "stream": version.stream, "worst": worst_samples(version)}

    return show(request, model_card(access, version), "model.html", context)


@page
def model_report(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    return training_report(access.get(ModelVersion, pk).report)


@page
def particles(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    """The largest first."""
    frame = access.get(Frame, pk)
    outlines, stones = outlines_of(frame), []
    for particle in outlines.particles:
        (left, right), (top, bottom) = (
            (min(side), max(side)) for side in zip(*particle.polygon, strict=True)
        )
        stones.append(
            (
                particle,
                (left + right) / 2,
                (top + bottom) / 2,
                max(right - left, bottom - top) * 0.65 + 4,
            )
        )
    stones.sort(key=lambda stone: -(stone[0].size_mm or stone[3]))
    if (extension := request.GET.get("format", "")) in FORMATS:
        names = [_("Sieve size, mm"), "x, px", "y, px"]
        names += [_("Length, mm"), _("Width, mm"), _("Elongation")]
        columns = [Column(name) for name in names]
        rows = [
            [*map(exact, (stone.size_mm, x, y, stone.length_mm, stone.width_mm, stone.elongation))]
            for stone, x, y, _reach in stones
        ]
        table = Table("particles", _("Particles"), columns, rows)
        return one_table(access, frame.name, table, extension)
    listed = Paginator(stones, PARTICLES_A_PAGE).get_page(request.GET.get("page"))
    shown = [
        (
            stone,
            f"{x - r} {y - r} {2 * r} {2 * r}",
            " ".join(f"{a},{b}" for a, b in stone.polygon),
        )
        for stone, x, y, r in listed
    ]
    context = {
        "frame": frame,
        "stream": frame.stream,
        "outlines": outlines,
        "page": listed,
        "stones": shown,
    }
    return render(request, "particles.html", context)
