"""Setting a stream's rule for keeping images. It is shown with what it deletes, and confirmed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.estimates.retention import Rule, preview_rule, set_rule
from beltlab.estimates.storage_projection import GB
from beltlab.streams.models import Stream
from frontend.forms.setup import RetentionForm
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale


def retention_form(
    request: HttpRequest, stream: Stream, posted: QueryDict | None = None
) -> RetentionForm:
    form = RetentionForm(posted, initial=vars(stream))
    refuse_if_stale(request, form, form_address=reverse("stream-setup", args=[stream.pk]))
    return form


@require_POST
@page
def retention(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    form = retention_form(request, stream, request.POST)
    if not form.is_valid():
        return render(request, "retention.html", {"stream": stream, "form": form})
    rule = Rule(**form.cleaned_data)
    if not rule.keeps_all and "confirmed" not in request.POST:
        context = {
            "stream": stream,
            "form": form,
            "rule": rule,
            "deletion": preview_rule(stream, rule),
            "stored_gb": stream.stored_bytes / GB,
        }
        return render(request, "retention_preview.html", context)

    set_rule(stream, rule.keep_days, rule.keep_gb, rule.turnaround_days)
    audit(access.name, f"Changed how long {stream} keeps its images.", stream.plant_id)
    messages.success(request, _("The rule for keeping images is saved."))
    return redirect("stream-setup", pk)
