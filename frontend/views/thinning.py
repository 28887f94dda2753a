"""Setting a stream's rule for thinning old frames. It is shown with what goes, and confirmed."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.streams.models import Stream
from beltlab.streams.thinned import thinned_until
from beltlab.thinning.rules import preview_rule, rule_of, set_rule
from frontend.forms.setup import ThinningForm
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale


def thinned_after_days(stream: Stream, rule_days: int | None) -> int | None:
    """Give the age at which a rule thins frames: never while the lab may yet claim them."""
    if rule_days is None:
        return None
    return max(rule_days, stream.turnaround_days)


@page
def thinning(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.ADMINISTER)
    rule = rule_of(stream)
    posted = request.POST if request.method == "POST" else None
    form = ThinningForm(posted, initial={"after_days": rule})
    refuse_if_stale(request, form)
    context: dict[str, Any] = {"stream": stream, "form": form}
    if not form.is_valid():
        context |= {
            "after_days": thinned_after_days(stream, rule),
            "thinned_until": thinned_until(pk),
        }
        return render(request, "thinning.html", context)

    after_days = form.cleaned_data["after_days"]
    if after_days and "confirmed" not in request.POST:
        context |= {
            "after_days": thinned_after_days(stream, after_days),
            "preview": preview_rule(stream, after_days),
        }
        return render(request, "thinning_preview.html", context)

    set_rule(stream, after_days, access.name)
    messages.success(request, _("The rule for thinning is saved."))
    return redirect("thinning", pk)
