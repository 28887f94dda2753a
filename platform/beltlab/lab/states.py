"""Which samples need someone's attention."""

from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from beltlab.frames.models import Frame
from beltlab.lab.models import BY_SCALE, IS_LATEST, LabResult, Sample, SampleFrame
from beltlab.streams.thinned import has_lost_frames_in_sql


def with_states(samples: QuerySet[Sample]) -> QuerySet[Any]:
    """Annotate the samples with five flags, to show or to filter by.

    `unmatched`: it has a result, but no frame.
    `untested`: it has frames or a window, but no result.
    `uncertain`: see `Sample.is_uncertain`.
    `invalid`: one of its tests does not count.
    `by_scale`: it is the belt scale's, and so never waits for a lab.
    """
    current_results = LabResult.objects.filter(IS_LATEST, sample=OuterRef("pk"))
    is_tested = Exists(current_results.exclude(status=LabResult.Status.RETRACTED))
    has_invalid_test = Exists(current_results.filter(status=LabResult.Status.INVALID))

    in_window = Frame.objects.filter(
        stream=OuterRef("stream"),
        captured_at__gte=OuterRef("starts_at"),
        captured_at__lt=OuterRef("ends_at"),
    )
    has_no_window = Q(ends_at=None)
    has_frames_in_window = Exists(in_window.exclude(time_source__in=Frame.UNTIMED))
    has_links = Exists(SampleFrame.objects.filter(sample=OuterRef("pk")))
    has_frames = (has_frames_in_window & ~has_lost_frames_in_sql()) | (has_no_window & has_links)

    return samples.annotate(
        unmatched=ExpressionWrapper(is_tested & ~has_frames, BooleanField()),
        untested=ExpressionWrapper(
            ~is_tested & (has_links | ~has_no_window) & ~BY_SCALE, BooleanField()
        ),
        uncertain=ExpressionWrapper(Sample.is_uncertain_in_sql(), BooleanField()),
        by_scale=ExpressionWrapper(BY_SCALE, BooleanField()),
        invalid=ExpressionWrapper(has_invalid_test, BooleanField()),
    )
