"""People's corrections of a frame's outlines. Each stands beside the record, and moves no total."""

from django.db import transaction
from django.db.models import QuerySet

from beltlab.accounts.audit import audit
from beltlab.estimates.models import Correction, FrameFeatures
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.estimates.recording import answer_from
from beltlab.frames.models import Frame
from beltlab.streams.models import Stream
from estimators.errors import BadInput, Refusal
from estimators.files.packing import pack
from estimators.psd.editing import Edit, EditedCells, apply_edits
from estimators.psd.estimator import features_of
from estimators.psd.quantity import PSD
from estimators.values.answers import Answer, Refused


def latest_corrections(stream: Stream) -> QuerySet[Correction]:
    """Find the last revision of each corrected frame that has its image and is not set aside."""
    own = Correction.objects.filter(frame__in=stream.frames.exclude(image=""), next=None)
    return own.select_related("frame", "setup").order_by("pk")


def latest_of(outlined: OutlinedFrame) -> Correction | None:
    """Find the frame's last revision, unless it was drawn on another region or at another scale."""
    latest = outlined.frame.corrections.filter(next=None).select_related("setup").first()
    return latest if latest and latest.setup.optics == outlined.setup.optics else None


def edited(outlined: OutlinedFrame, base: Correction | None, edits: list[Edit]) -> EditedCells:
    """Apply the edits to a revision or, without one, to the camera's own outlines."""
    start = base.cells if base else EditedCells.untouched(outlined.cells)
    return apply_edits(start, edits)


def answer_for(outlined: OutlinedFrame, cells: EditedCells) -> Answer:
    """Let the frame's own model read the outlines. A person has looked, so the gate does not."""
    try:
        features = features_of(outlined.region, cells.cells, outlined.camera)
    except Refusal as reason:
        return Refused(reason=str(reason))
    row = FrameFeatures(quantity=PSD.name, data=pack(features))
    return answer_from(row, outlined.version, outlined.setup)


def save_correction(
    outlined: OutlinedFrame, base: Correction | None, edits: list[Edit], by: str
) -> Correction:
    """Add a revision. Raises `BadInput` if someone has saved another since `base`."""
    if not edits:
        raise BadInput("There is no change to save.")
    frame = outlined.frame
    cells = edited(outlined, base, edits)
    answer = answer_for(outlined, cells)
    packed = cells.packed()
    with transaction.atomic():
        frame.stream.plant.lock()  # No rule removes its image meanwhile.
        frame.stream.lock()
        Frame.including_set_aside.filter(pk=frame.pk).update(pinned=True)
        latest = latest_of(outlined)
        if latest and latest != base:
            if latest.made_by == by and bytes(latest.packed) == packed:
                return latest  # A double click.
            raise BadInput(f"{latest.made_by} has corrected this frame meanwhile. Open it again.")
        before = frame.corrections.filter(next=None).first()
        correction = frame.corrections.create(
            number=before.number + 1 if before else 1,
            previous=before,
            setup=outlined.setup,
            version=outlined.version,
            made_by=by,
            edits=len(edits),
            packed=packed,
            answer=answer,
        )
        audit(
            by, f"Corrected the outlines of {frame.name} on {frame.stream}.", frame.stream.plant_id
        )
    return correction
