"""Setting a stream's rule for thinning, and telling beforehand what it would do."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.estimates import totals
from beltlab.estimates.models import Correction
from beltlab.estimates.storage_projection import GB
from beltlab.events import ThinningDue, announce
from beltlab.frames.models import Frame
from beltlab.lab.pairs import samples_on
from beltlab.streams.models import Stream, Thinning
from beltlab.streams.periods import DAY, day_of
from beltlab.streams.thinned import LEAST_DAYS, SEAM, thinned_until
from estimators.errors import BadInput


@dataclass(frozen=True)
class Preview:
    """The time that a rule would thin now, with what it holds."""

    first_at: datetime
    until: datetime
    frames: int
    gb: float
    """Of images. Both figures include the frames that will be kept."""
    samples: int
    lumps: int
    corrected_frames: int
    set_aside_frames: int


@transaction.atomic
def set_rule(stream: Stream, after_days: int | None, by: str) -> None:
    """Thin frames of that age from now on or, for None, no more of them."""
    if after_days is not None and after_days < LEAST_DAYS:
        message = _("Frames can be thinned after {days} days at the earliest.")
        raise BadInput(message.format(days=LEAST_DAYS))
    stream.lock()
    if after_days == rule_of(stream):
        return
    Thinning.objects.update_or_create(stream=stream, defaults={"after_days": after_days})
    if after_days is None:
        audit(by, f"Stopped thinning the frames of {stream}.", stream.plant_id)
    else:
        audit(by, f"Had the frames of {stream} thinned after {after_days} days.", stream.plant_id)
        announce(ThinningDue(stream.pk))


def rule_of(stream: Stream) -> int | None:
    return Thinning.objects.filter(stream=stream).values_list("after_days", flat=True).first()


def streams_being_thinned() -> QuerySet[Stream]:
    """Find them in all tenants. One whose rule is off may still have files to delete."""
    return Stream.across_tenants.filter(thinning__isnull=False)


def due_until(stream: Stream, after_days: int) -> datetime | None:
    """Give the midnight up to which the rule thins today. None if the stream has no frames."""
    newest_at = stream.frames.order_by("-captured_at").values_list("captured_at", flat=True).first()
    if newest_at is None:
        return None
    # A sample that is still at the lab may turn out to have a younger frame.
    old_enough_at = timezone.now() - timedelta(days=max(after_days, stream.turnaround_days))
    # The last day of a camera that has stopped is what its pages show.
    latest = min(old_enough_at, newest_at - DAY) - SEAM
    midnight, _end = day_of(latest, stream.plant.zone)
    return midnight


def first_unthinned_at(stream: Stream) -> datetime | None:
    frames = stream.frames.order_by("captured_at")
    since = thinned_until(stream.pk)
    if since:
        frames = frames.filter(captured_at__gte=since)
    return frames.values_list("captured_at", flat=True).first()


def preview_rule(stream: Stream, after_days: int) -> Preview | None:
    """Work out what the rule would thin at once, if anything, and change nothing."""
    first_at = first_unthinned_at(stream)
    until = due_until(stream, after_days)
    if first_at is None or until is None or until <= first_at:
        return None
    inside = Q(captured_at__gte=first_at, captured_at__lt=until)
    frames = stream.frames.filter(inside)
    image_bytes = frames.filter(~Q(image="")).aggregate(total=Sum("size_bytes"))["total"]
    samples = samples_on(stream).filter(starts_at__gte=first_at, starts_at__lt=until)
    corrected = Correction.objects.filter(frame__stream=stream, number=1)
    in_time = Q(frame__captured_at__gte=first_at, frame__captured_at__lt=until)
    return Preview(
        first_at=first_at,
        until=until,
        frames=totals.tally_of(stream, stream.quantities[0], (first_at, until)).frames,
        gb=(image_bytes or 0) / GB,
        samples=samples.count(),
        lumps=stream.lumps.filter(in_time).count(),
        corrected_frames=corrected.filter(in_time).count(),
        set_aside_frames=Frame.set_aside_on(stream).filter(inside).count(),
    )
