"""What a number rests on: its frames and samples, their set-up, and its model."""

from datetime import datetime
from http import HTTPStatus
from typing import Any

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.estimates import totals
from beltlab.frames.capture import in_utc
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.reports.model_card import model_card
from beltlab.reports.wording import total_in_words
from beltlab.reports.worst_samples import worst_samples
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.thinned import TimeIsThinned, thinned_beyond
from estimators.errors import BadInput
from frontend.documents import show
from frontend.downloads import training_report
from frontend.error_pages import error_page
from frontend.forms.filters import EvidenceFilter
from frontend.gallery import gallery_context
from frontend.pages import page
from frontend.setup_steps import files_in_use

FRAMES_A_PAGE = 24
MOST_SAMPLES = 50


@page
def period(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Show a stream's total over some time, with all that went into it."""
    stream = access.get(Stream, pk)
    form = EvidenceFilter(request.GET)
    if not form.is_valid():
        raise Http404
    quantity = form.cleaned_data["quantity"]
    try:
        start = in_utc(form.cleaned_data["starts_at"], stream.plant.zone)
        end = in_utc(form.cleaned_data["ends_at"], stream.plant.zone)
        total = totals.total(stream, quantity, (start, end))
    except TimeIsThinned as reason:
        title = _("These frames are thinned")
        return error_page(request, title, str(reason), HTTPStatus.BAD_REQUEST)
    except BadInput:
        raise Http404 from None
    inside = Q(captured_at__gte=start, captured_at__lt=end)
    comparisons = stream.comparisons.filter(inside, quantity=quantity).select_related("sample")
    context = {
        "stream": stream,
        "quantity": quantity,
        "total": total,
        "total_in_words": total_in_words(quantity, total),
        "versions": DeploymentHistory(stream, quantity).versions_during(start, end),
        "setups": _setups_during(stream, start, end),
        "comparisons": comparisons.order_by("-captured_at")[:MOST_SAMPLES],
        "thinned_until": thinned_beyond(stream.pk, start),
    }
    context |= gallery_context(request, stream.frames.filter(inside), FRAMES_A_PAGE)
    return render(request, "evidence.html", context)


def _setups_during(stream: Stream, start: datetime, end: datetime) -> list[SetupVersion]:
    """List the set-up at the start, and those after each change before the end."""
    times = [start]
    for valid_from, valid_until in stream.camera_setups.values_list("valid_from", "valid_until"):
        for time in (valid_from, valid_until):
            if time and start < time < end:
                times.append(time)
    setups = {stream.setup_at(time) for time in times}
    return sorted(setups, key=lambda setup: setup.pk)


@page
def setup(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    setup = access.get(SetupVersion, pk)
    context = {"setup": setup, "stream": setup.stream, "files": files_in_use(setup)}
    return render(request, "setup.html", context)


@page
def model(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    version = access.get(ModelVersion, pk)

    def context() -> dict[str, Any]:
        return {"version": version, "stream": version.stream, "worst": worst_samples(version)}

    return show(request, model_card(access, version), "model.html", context)


@page
def model_report(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    return training_report(access.get(ModelVersion, pk).report)
