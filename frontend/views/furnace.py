"""The furnace floor: a photo in, and at once the copper content against the target grade."""

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from beltlab.accounts.access import Access, Action
from beltlab.estimates.models import Estimate
from beltlab.estimates.recording import estimate_frames
from beltlab.frames.intake import receive
from beltlab.products.limits import Limit
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.values.answers import AmountAnswer
from frontend.forms.fields import is_id
from frontend.forms.filters import GradeChoice
from frontend.forms.uploads import FaceForm
from frontend.pages import page


@page
def furnace(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.SEND_FRAMES)
    content = stream.content
    if content is None:
        raise Http404
    form = FaceForm(request.POST, request.FILES) if request.method == "POST" else FaceForm()
    if form.is_valid():
        try:
            frame, _ = receive(
                stream, form.cleaned_data["photo"], None, form.cleaned_data["sample"]
            )
        except BadInput as error:
            form.add_error("photo", str(error))
        else:
            # Here and now, since the melt waits. The frame's job will find nothing left to do.
            transaction.atomic(estimate_frames([frame.pk]))()
            query = request.GET.copy()
            query["frame"] = str(frame.pk)
            return redirect(f"{request.path}?{query.urlencode()}")

    shown = request.GET.get("frame", "")
    estimates = stream.estimates.filter(quantity=content.name, of_record=True)
    # After a photo that was not taken, an earlier melt's figure would be mistaken for its own.
    estimate = None
    if is_id(shown) and not form.is_bound:
        estimate = estimates.filter(frame=int(shown)).first()
    choice = GradeChoice(request.GET)
    name, grade = choice.chosen() or _grade_of_batch(stream, estimate) or ("", None)
    interval = None
    if estimate and isinstance(estimate.answer, AmountAnswer):
        interval = estimate.answer.interval
    context = {
        "stream": stream,
        "form": form,
        "choice": choice,
        "name": name,
        "grade": grade,
        "estimate": estimate,
    }
    if grade and interval:
        context |= {
            "verdict": grade.holds(interval),
            "decides": grade.can_be_decided_by(interval),
        }
    return render(request, "furnace.html", context)


def _grade_of_batch(stream: Stream, estimate: Estimate | None) -> tuple[str, Limit] | None:
    """A photo keeps the target of its own melt when the next one starts."""
    own = stream.batch_at(estimate.captured_at) if estimate else None
    batch = own or stream.batches.filter(ends_at=None).first()
    product = batch.product if batch else None
    if product is None or not QUANTITIES[product.product.quantity].is_content:
        return None
    return product.product.name, product.limits[0]
