"""What others do so that they need not wait for a posting (see `posting.py`).

The caller of each function holds the plant's lock.
"""

from collections.abc import Collection

from django.db.models import QuerySet

from beltlab.lab.models import LabResult, Posting, Sample, SampleChange


def touch_codes(plant_id: int, codes: Collection[str]) -> None:
    """Say that samples of these codes, or their results, are about to change.

    A posting that counts on one of them starts again. Its hidden rows about them go at once,
    since they would keep a result from being replaced, or a sample from being deleted.
    """
    if not codes:
        return
    for posting in unpublished_in(plant_id):
        if posting.alive_until:
            posting.touched_codes = sorted({*posting.touched_codes, *codes})
            posting.save(update_fields=["touched_codes"])
        samples = Sample.objects.filter(plant=plant_id, code__in=codes)
        for model in (LabResult, SampleChange):
            about_them = model.including_hidden.filter(sample__in=samples)
            hidden_ids = [
                row_id
                for row_id, posting_id in about_them.values_list("pk", "posting")
                if posting_id == posting.pk
            ]
            model.including_hidden.filter(pk__in=hidden_ids).delete()


def touch_all(plant_id: int) -> None:
    """Say that something changes on which any plan may rest, such as a belt's set-up."""
    unpublished_in(plant_id).update(alive_until=None)


def unpublished_in(plant_id: int) -> QuerySet[Posting]:
    return Posting.objects.filter(plant=plant_id, published_at=None)
