"""Starting, ending and mending batches."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.products import batches, mending_batches
from beltlab.products.mending_batches import BatchFacts
from beltlab.streams.models import Batch, Stream
from beltlab.streams.setups import material_named
from estimators.errors import BadInput
from frontend.forms.mending import MendBatchForm
from frontend.forms.products import BatchForm
from frontend.pages import page
from frontend.stale_forms import StaleForm, refuse_if_stale


def next_batch_form(
    request: HttpRequest, access: Access, stream: Stream, posted: QueryDict | None = None
) -> BatchForm:
    """Make the form that follows the last batch. An older tab would end one that it never saw."""
    last = stream.batches.select_related("product", "material").order_by("starts_at").last()
    form = BatchForm(access, stream, last, posted)
    shown = last and (last.pk, last.ends_at)
    refuse_if_stale(request, form, shown, form_address=reverse("stream", args=[stream.pk]))
    return form


@require_POST
@page
@transaction.atomic
def start_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    stream.lock()
    form = next_batch_form(request, access, stream, request.POST)
    if form.is_valid():
        try:
            batches.start_batch(stream, access.name, **form.cleaned_data)
        except BadInput as error:
            messages.error(request, str(error))
    for name, errors in form.errors.items():
        messages.error(request, f"{form[name].label}: {errors[0]}")
    return redirect("stream", pk)


@require_POST
@page
def end_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    batch = access.get(Batch, pk, Action.CONFIGURE)
    if batch.ends_at and batch.stream.batches.filter(ends_at=None).exists():
        # Whoever sent this would take the running batch to have ended.
        raise StaleForm(reverse("stream", args=[batch.stream_id]))
    batches.end_batch(batch, access.name)
    return redirect("batch", pk)


@page
def mend_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    batch = access.get(Batch, pk, Action.CONFIGURE)
    form = MendBatchForm(access, batch, request.POST or None)
    refuse_if_stale(request, form)
    if form.is_valid():
        try:
            with transaction.atomic():
                material = material_named(form.cleaned_data["material"])
                facts = BatchFacts(**form.cleaned_data)._replace(material=material)
                shortened = mending_batches.mend_batch(batch, facts, access.name)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("The batch is saved. Its totals and its verdict follow."))
            for other in shortened:
                message = _("Batch {other} was shortened to make room.")
                messages.info(request, message.format(other=other))
            return redirect("batch", pk)
    others = batch.stream.batches
    context = {
        "form": form,
        "batch": batch,
        "stream": batch.stream,
        "before": others.filter(starts_at__lt=batch.starts_at).order_by("starts_at").last(),
        "after": others.filter(starts_at__gt=batch.starts_at).order_by("starts_at").first(),
    }
    return render(request, "mend_batch.html", context)
