"""Which samples need someone's attention."""

from datetime import timedelta
from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, F, OuterRef, Q, QuerySet

from beltlab.frames.models import Frame
from beltlab.lab.models import LabResult, Sample, SampleFrame


def with_states(samples: QuerySet[Sample]) -> QuerySet[Any]:
    """Adds `unmatched`, `untested`, `uncertain` and `invalid`, to show or to filter by."""
    current = LabResult.objects.filter(sample=OuterRef("pk"), replaced_by=None)
    tested = Exists(current.exclude(status=LabResult.Status.RETRACTED))
    inside = Frame.objects.filter(
        stream=OuterRef("stream"),
        captured_at__gte=OuterRef("starts_at"),
        captured_at__lt=OuterRef("ends_at"),
    )
    linked = Exists(SampleFrame.objects.filter(sample=OuterRef("pk")))
    framed = Exists(inside.exclude(time_source__in=Frame.UNTIMED)) | (Q(ends_at=None) & linked)
    # Times are written down to the second or to the minute, so nothing else can be uncertain.
    short = Q(ends_at__lt=F("starts_at") + timedelta(minutes=1), time_within_s__gte=60)
    states: dict[str, Any] = {
        "unmatched": tested & ~framed,
        "untested": ~tested & (linked | ~Q(ends_at=None)),
        "uncertain": short & Q(by_hand=False, ends_at__isnull=False),
        "invalid": Exists(current.filter(status=LabResult.Status.INVALID)),
    }
    return samples.annotate(
        **{name: ExpressionWrapper(q, BooleanField()) for name, q in states.items()}
    )
