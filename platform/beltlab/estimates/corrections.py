"""People's corrections of a frame's outlines. Each stands beside the record, and moves no total."""

import hashlib

import msgspec
from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet

from beltlab.accounts.audit import audit
from beltlab.estimates.models import Correction, FrameFeatures
from beltlab.estimates.outlines import CACHED_FOR_S, OutlinedFrame
from beltlab.estimates.recording import answer_from
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.streams.models import Stream
from estimators.errors import BadInput, Refusal
from estimators.files.packing import pack
from estimators.psd.editing import Edit, EditedCells, apply_edits
from estimators.psd.estimator import features_of
from estimators.psd.quantity import PSD
from estimators.psd.summarising import check_explained
from estimators.values.answers import Answer, Refused


def latest_corrections(stream: Stream) -> QuerySet[Correction]:
    """Find the last revision of each corrected frame that has its image and is not set aside."""
    own = Correction.objects.filter(frame__in=stream.frames.exclude(image=""), next=None)
    # One without edits has only withdrawn those before it.
    return own.exclude(edits=0).select_related("frame", "setup").order_by("pk")


def latest_of(outlined: OutlinedFrame) -> Correction | None:
    """Find the frame's last revision, unless it was drawn on another region or at another scale."""
    latest = outlined.frame.corrections.filter(next=None).select_related("setup").first()
    return latest if latest and outlined.fits(latest.setup) else None


def revisions_of(outlined: OutlinedFrame) -> QuerySet[Correction]:
    """Find those that can be shown on the frame's region as it is now."""
    own = outlined.frame.corrections.order_by("number")
    fitting = [
        each.pk for each in own.select_related("setup").defer("packed") if outlined.fits(each.setup)
    ]
    return own.filter(pk__in=fitting)


def edited(outlined: OutlinedFrame, base: Correction | None, edits: list[Edit]) -> EditedCells:
    """Apply the edits to a revision or, without one, to the camera's own outlines."""
    if not edits:
        return base.cells if base else EditedCells.untouched(outlined.cells)
    # An editor sends its whole list each time, of which all but the last edit have been applied.
    keys = [_key_of(outlined, base, some) for some in (edits, edits[:-1])]
    done, all_but_last = (cache.get(key) for key in keys)
    if done:
        return EditedCells.unpacked(done)
    if all_but_last:
        cells = apply_edits(EditedCells.unpacked(all_but_last), edits[-1:], outlined.placement)
    else:
        cells = edited(outlined, base, [])
        # One by one, so that the outcome does not depend on what the cache held.
        for edit in edits:
            cells = apply_edits(cells, [edit], outlined.placement)
    cache.set(keys[0], cells.packed(), CACHED_FOR_S)
    return cells


def _key_of(outlined: OutlinedFrame, base: Correction | None, edits: list[Edit]) -> str:
    digest = hashlib.sha256(msgspec.json.encode(edits)).hexdigest()
    return f"edited:{outlined.key}:{base.pk if base else 0}:{digest}"


def answer_for(outlined: OutlinedFrame, cells: EditedCells) -> Answer:
    """Let the frame's own model read the outlines."""
    try:
        _check_picture(outlined)
        check_explained(cells.cells.within(outlined.placement))
        features = features_of(outlined.region, cells.cells, outlined.camera)
    except Refusal as reason:
        return Refused(reason=str(reason))
    row = FrameFeatures(quantity=PSD.name, data=pack(features))
    return answer_from(row, outlined.version, outlined.setup)


def _check_picture(outlined: OutlinedFrame) -> None:
    """Raise the camera's own `Refusal`, unless it was one that better outlines can mend."""
    estimate = outlined.on_record
    if estimate is None or not isinstance(estimate.answer, Refused):
        return
    row = StoredFeatures([outlined.frame]).behind(estimate)
    if row is None or not row.refusal:
        return
    try:
        check_explained(outlined.cells)
    except Refusal as unexplained:
        if str(unexplained) == row.refusal:
            return
    raise Refusal(row.refusal)


def save_correction(
    outlined: OutlinedFrame,
    base: Correction | None,
    edits: list[Edit],
    by: str,
    withdrawn: Correction | None = None,
) -> Correction:
    """Add a revision. Raises `BadInput` if someone has saved another since `base`.

    To start again from the camera's outlines, give no `base`, and the last revision as `withdrawn`.
    """
    if not edits and (base or not withdrawn):
        raise BadInput("There is no change to save.")
    frame = outlined.frame
    cells = edited(outlined, base, edits)
    answer = answer_for(outlined, cells)
    packed = cells.packed()
    with transaction.atomic():
        frame.stream.plant.lock()  # No rule removes its image meanwhile.
        frame.stream.lock()
        if not Frame.including_set_aside.filter(pk=frame.pk).exclude(image="").update(pinned=True):
            raise BadInput("This frame's image has been removed meanwhile.")
        latest = latest_of(outlined)
        if latest and latest != (base or withdrawn):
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
