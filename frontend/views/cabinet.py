"""A cabinet's reference piece: naming it, photographing it, and what its checks have found."""

from pathlib import PurePath

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.estimates.cabinet import cabinet_status, finding_at
from beltlab.estimates.reference_piece import check_cabinet, checkable_content, name_piece
from beltlab.streams.models import CabinetCheck, Stream
from estimators.errors import BadInput
from frontend.forms.furnace import CheckForm, ReferencePieceForm
from frontend.pages import page

MOST_CHECKS = 60


@page
def cabinet(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """List the latest checks, and let a manager name the piece."""
    is_post = request.method == "POST"
    stream = access.get(Stream, pk, Action.CONFIGURE if is_post else Action.VIEW)
    content = checkable_content(stream)
    if content is None:
        raise Http404
    form = ReferencePieceForm(content, request.POST if is_post else None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            name_piece(stream, given["name"], given["content_pct"], access.name)
        except BadInput as error:
            form.add_error("content_pct", str(error))
        else:
            return redirect("furnace", stream.pk)

    checks = stream.checks.select_related("piece").order_by("-taken_at", "-pk")[:MOST_CHECKS]
    context = {
        "stream": stream,
        "content": content,
        "form": form,
        "cabinet": cabinet_status(stream, timezone.now()),
        "checks": [(check, finding_at(check, check.taken_at)) for check in checks],
    }
    return render(request, "cabinet.html", context)


@require_POST
@page
def check(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Take the piece's photo, and go back to the furnace page, which says what it showed."""
    stream = access.get(Stream, pk, Action.SEND_FRAMES)
    form = CheckForm(request.POST, request.FILES)
    problem = _("Choose a photo of the reference piece.")
    if form.is_valid():
        try:
            _check, is_new = check_cabinet(stream, form.cleaned_data["reference"], access.name)
            problem = "" if is_new else _("This photo has been sent before. Take a new one.")
        except BadInput as error:
            problem = str(error)
    if problem:
        messages.error(request, problem)
    # The target stays. The last melt's figure goes, or it would be mistaken for the piece's.
    query = request.GET.copy()
    query.pop("frame", None)
    return redirect(reverse("furnace", args=[stream.pk], query=query))


@page
def photo(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    image = access.get(CabinetCheck, pk).image
    name = f"check-{pk}{PurePath(image.name or '').suffix}"
    return FileResponse(image.open("rb"), as_attachment=True, filename=name)
