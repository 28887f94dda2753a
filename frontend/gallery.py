"""A stream's frames, a page at a time. Nothing is counted, so the millionth page is as quick."""

from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest

from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from beltlab.streams.models import Stream
from frontend.forms.fields import is_id


def gallery_context(request: HttpRequest, frames: QuerySet[Frame], count: int) -> dict[str, Any]:
    """Give `parts/frames.html` the newest frames, or those before the one that the query names."""
    before = request.GET.get("before", "")
    if is_id(before):
        frames = _older_than(frames, int(before))
    estimates = Estimate.objects.filter(of_record=True).select_related("stream__plant")
    frames = frames.prefetch_related(Prefetch("estimates", estimates, "of_record"))
    # One frame too many tells whether there is a further page.
    listed = list(frames.order_by("-captured_at", "-pk")[: count + 1])
    shown = listed[:count]
    earlier = shown[-1].pk if len(listed) > count else None
    return {"frames": shown, "earlier": earlier}


def latest_with_image(stream: Stream) -> Frame | None:
    return stream.frames.exclude(image="").order_by("-captured_at", "-pk").first()


def _older_than(frames: QuerySet[Frame], frame_id: int) -> QuerySet[Frame]:
    """Keep the frames before that one. Among frames of the same moment, the id decides."""
    last_shown = frames.filter(pk=frame_id).first()
    if last_shown is None:
        return frames
    return frames.filter(
        Q(captured_at__lt=last_shown.captured_at) | Q(pk__lt=last_shown.pk),
        captured_at__lte=last_shown.captured_at,
    )
