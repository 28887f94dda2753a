"""Starting and ending batches."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.products import batches
from beltlab.streams.models import Batch, Stream
from frontend.forms.products import BatchForm
from frontend.pages import page


@require_POST
@page
def start_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    form = BatchForm(access, stream, None, request.POST)
    if form.is_valid():
        batches.start_batch(stream, access.name, **form.cleaned_data)
    for name, errors in form.errors.items():
        messages.error(request, f"{form[name].label}: {errors[0]}")
    return redirect("stream", pk)


@require_POST
@page
def end_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    batches.end_batch(access.get(Batch, pk, Action.CONFIGURE), access.name)
    return redirect("batch", pk)
