"""One frame and its estimates."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from beltlab.accounts.access import Access
from beltlab.frames.models import Frame
from beltlab.quality.models import Comparison
from beltlab.reports.curve_tables import one_sample
from beltlab.spreadsheets import FORMATS
from frontend.documents import download_table
from frontend.pages import answer_poll, page
from frontend.shown_estimates import shown_curve, shown_estimate


@page
def frame(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    frame = access.get(Frame, pk)
    estimates = frame.estimates.filter(of_record=True).select_related("version")
    poll_response = answer_poll(request, waiting=not estimates)
    if poll_response:
        return poll_response

    extension = request.GET.get("format", "")
    if extension in FORMATS:
        rows = []
        for estimate in estimates:
            curve = shown_curve(estimate.answer)
            if curve:
                rows += curve.rows
        return download_table(access, frame.name, one_sample(rows), extension)

    beside_the_record = frame.estimates.filter(of_record=False).exclude(version=None)
    context = {
        "frame": frame,
        "stream": frame.stream,
        "estimates": [shown_estimate(estimate) for estimate in estimates],
        "beside": beside_the_record.select_related("version"),
        "comparisons": Comparison.objects.filter(sample__links__frame=frame, stream=frame.stream),
    }
    return render(request, "frame.html", context)
