"""A stream's frames, a page at a time. Nothing is counted, so the millionth page is as quick."""

from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest

from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from frontend.forms.fields import is_id


def newest_first(request: HttpRequest, frames: QuerySet[Frame], count: int) -> dict[str, Any]:
    """For `parts/frames.html`."""
    before = request.GET.get("before", "")
    if is_id(before) and (last := frames.filter(pk=int(before)).first()):
        frames = frames.filter(
            Q(captured_at__lt=last.captured_at) | Q(pk__lt=last.pk),
            captured_at__lte=last.captured_at,
        )
    estimates = Estimate.objects.filter(of_record=True).select_related("stream__plant")
    frames = frames.order_by("-captured_at", "-pk").prefetch_related(
        Prefetch("estimates", estimates, "of_record")
    )
    found = list(frames[: count + 1])
    return {"frames": found[:count], "earlier": found[count:] and found[count - 1].pk}
