"""The furnace floor: a photo in, and at once its content against the target grade."""

from typing import Any, NamedTuple

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from beltlab.accounts.access import Access, Action
from beltlab.badges import Badge
from beltlab.estimates.cabinet import cabinet_doubt, cabinet_status
from beltlab.estimates.models import Estimate
from beltlab.estimates.recording import estimate_frames
from beltlab.estimates.reference_piece import checkable_content
from beltlab.frames.intake import receive
from beltlab.products.judging import verdict_on_frame
from beltlab.products.verdict_values import LimitState
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.quality.findings import Trust
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.quantity import Quantity
from estimators.values.answers import AmountAnswer
from frontend.forms.fields import is_id
from frontend.forms.furnace import CheckForm, TargetGrade, TargetGradeForm
from frontend.forms.uploads import FaceForm
from frontend.pages import page


class _FaceVerdict(NamedTuple):
    outcome: LimitState
    shown: Badge
    cabinet_doubt: str
    """What to do about the reference piece, where that is why the verdict is not firm."""
    can_confirm: bool


@page
def furnace(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.SEND_FRAMES)
    content = stream.content
    if content is None:
        raise Http404
    form = FaceForm(request.POST, request.FILES) if request.method == "POST" else FaceForm()
    if form.is_valid():
        try:
            frame, _is_new = receive(
                stream, form.cleaned_data["photo"], None, form.cleaned_data["sample"]
            )
        except BadInput as error:
            form.add_error("photo", str(error))
        else:
            # Here and now, since the melt waits. The frame's job will find nothing left to do.
            commit = estimate_frames([frame.pk])
            with transaction.atomic():
                commit()
            query = request.GET.copy()
            query["frame"] = str(frame.pk)
            return redirect(f"{request.path}?{query.urlencode()}")

    estimate = None
    frame_id = request.GET.get("frame", "")
    # After a photo that was not taken, an earlier melt's figure would be mistaken for its own.
    if is_id(frame_id) and not form.is_bound:
        estimates = stream.estimates.filter(quantity=content.name, of_record=True)
        estimate = estimates.filter(frame=int(frame_id)).first()
    target_form = TargetGradeForm(content, request.GET)
    target = None
    # With limits that cannot be read, a verdict on any others would be taken for theirs.
    if target_form.is_valid():
        target = target_form.target() or _target_of_batch(stream, content, estimate)
    context: dict[str, Any] = {
        "stream": stream,
        "content": content,
        "form": form,
        "target_form": target_form,
        "target": target,
        "estimate": estimate,
    }
    if target and estimate:
        context["verdict"] = _verdict(estimate, target)
    if checkable_content(stream):
        context["cabinet"] = cabinet_status(stream, timezone.now())
        context["check_form"] = CheckForm()
    return render(request, "furnace.html", context)


def _verdict(estimate: Estimate, target: TargetGrade) -> _FaceVerdict | None:
    """Judge one face against the grade. None if it has no interval to judge by."""
    answer = estimate.answer
    if not isinstance(answer, AmountAnswer) or answer.interval is None:
        return None
    verdict = verdict_on_frame(estimate, target.limit)
    doubt = ""
    if verdict.distrust == Trust.CABINET:
        doubt = cabinet_doubt(estimate.stream, estimate.captured_at)
    shown = verdict_in_words(verdict, is_over=True)
    can_confirm = target.limit.can_be_decided_by(answer.interval)
    return _FaceVerdict(verdict.outcome, shown, doubt, can_confirm)


def _target_of_batch(
    stream: Stream, content: Quantity, estimate: Estimate | None
) -> TargetGrade | None:
    """Give the grade of the photo's own batch, or else of the running one.

    So a photo keeps the target of its own melt when the next one starts.
    """
    batch = stream.batch_at(estimate.captured_at) if estimate else None
    if batch is None:
        batch = stream.batches.filter(ends_at=None).first()
    if batch is None or batch.product is None:
        return None
    version = batch.product
    if version.product.quantity != content.name:
        return None
    return TargetGrade(version.product.name, version.limits[0])
