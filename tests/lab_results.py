"""Sending lab files to a site, and looking at what became of them."""

from django.core.files.base import ContentFile

from beltlab.lab import chunks, importing, posting
from beltlab.lab.models import Sample
from beltlab.lab.states import with_states
from beltlab.quality.models import Comparison
from tests.plants import drain


def post_lab_file(site, text, **fields):
    url = f"/api/v1/plants/{site.plant.pk}/lab-imports/"
    return site.api().post(url, {"file": ContentFile(text.encode(), "lab.csv"), **fields})


def compared_lab_values():
    """Run all jobs, and list the lab's value in each comparison, in order of capture."""
    drain()
    return [comparison.lab for comparison in Comparison.objects.order_by("captured_at")]


def codes_flagged(state):
    samples = with_states(Sample.objects.order_by("pk"))
    return [sample.code for sample in samples.filter(**{state: True})]


def use_tiny_chunks(monkeypatch, rows):
    """Make every file a large one, which is written so many rows at a time."""
    monkeypatch.setattr(importing, "MOST_READINGS_AT_ONCE", 0)
    monkeypatch.setattr(chunks, "ROWS_A_TRANSACTION", rows)
    monkeypatch.setattr(posting, "COMPARED_AT_ONCE", 1)
