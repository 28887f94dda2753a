"""The lab has the last word on a batch."""

from datetime import timedelta

import pytest

from beltlab.estimates.setting_aside import set_aside
from beltlab.frames.models import Frame
from beltlab.lab import revising
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.windows import take_sample
from beltlab.products.batches import end_batch
from beltlab.products.limits import Limit
from beltlab.streams.models import Stream
from tests.lumpy import run_batch
from tests.plants import MONDAY, drain
from tests.platform.foundry import (
    BIRCH,
    IN,
    OUT,
    Foundry,
    from_api,
    limit_alerts,
    verdict_everywhere,
)
from tests.reporting import batch_section, pdf_text, product_of, rows_of
from tests.sampled_streams import Cabinet


@pytest.fixture
def foundry(site):
    return Foundry(site)


def test_a_failed_sample_puts_a_running_melt_out_and_stays_in_view(site, foundry):
    batch = foundry.start()
    frame = foundry.photo(91.9, "M1")
    drain()
    assert verdict_everywhere(site, batch) == IN
    foundry.assay("M1", 89.5)
    assert verdict_everywhere(site, batch) == OUT
    assert foundry.on_frame(frame).outcome == "out"
    assert "failed, with 89.5 %" in limit_alerts().get().detail

    foundry.photo(92.0, "M2")
    foundry.assay("M2", 92.1)
    assert foundry.on_overview.startswith("Out of limits. The lab's sample M1")
    assert foundry.on_overview.endswith("Sample M2 passed later.")
    section = batch_section(site, batch)
    assert [row["Verdict"] for row in rows_of(section, "tested")] == [OUT, IN]
    assert rows_of(section, "limits")[0]["Verdict"] == "Out of limits, by the lab"

    end_batch(batch, "the test")
    drain()
    assert verdict_everywhere(site, batch) == OUT
    assert limit_alerts().count() == 1


def test_a_sample_decides_what_was_too_close_to_call(site, foundry):
    passing = foundry.melt(90.01, "M1", name="Passing")
    failing = foundry.melt(90.02, "M2", name="Failing")
    assert verdict_everywhere(site, passing) == "Too close to call"
    foundry.assay("M1", 90.2)
    foundry.assay("M2", 89.8)
    assert verdict_everywhere(site, passing) == IN
    assert verdict_everywhere(site, failing) == OUT


def test_a_sample_that_passed_does_not_speak_for_other_material(site, foundry):
    batch = foundry.start()
    foundry.photo(92.0, "M1")
    foundry.assay("M1", 92.1)
    foundry.photo(82.0)
    drain()
    assert verdict_everywhere(site, batch) == OUT


def test_the_lab_fails_an_ended_melt_and_only_a_result_that_counts_does(site, foundry):
    batch = foundry.melt(91.9, "M1")
    foundry.assay("M1", 89.5)
    assert verdict_everywhere(site, batch) == OUT
    assert from_api(site, batch)["failed_samples"] == ["M1"]
    assert OUT in foundry.browser.get(f"/plants/{site.plant.pk}/").text
    for path in (f"plants/{site.plant.pk}", f"batches/{batch.pk}"):
        assert OUT in pdf_text(foundry.browser.get(f"/{path}/?format=pdf"))
    assert limit_alerts().get().path == f"/batches/{batch.pk}/"

    foundry.assay("M1", 91.8, changed="correction", reason="a typing error")
    assert verdict_everywhere(site, batch) == IN
    assert limit_alerts().get().ended_at

    foundry.assay("M1", 89.4, changed="correction", reason="it was right")
    assert verdict_everywhere(site, batch) == OUT
    sample = Sample.objects.get(code="M1")
    revising.set_purpose(sample, Sample.Purpose.CHECK_STANDARD, "the test", "a standard")
    drain()
    assert verdict_everywhere(site, batch) == IN

    revising.set_purpose(sample, Sample.Purpose.ROUTINE, "the test", "no standard")
    drain()
    assert verdict_everywhere(site, batch) == OUT
    revising.retract(LabResult.objects.latest("pk"), "the test", "another plant's")
    drain()
    assert verdict_everywhere(site, batch) == IN


def test_a_failed_sample_stays_with_its_melt_when_its_photo_is_set_aside(site, foundry):
    batch = foundry.start()
    foundry.photo(92.0)
    wrong = foundry.photo(91.9, "M1")
    drain()
    end_batch(batch, "the test")
    foundry.assay("M1", 89.5)
    set_aside(wrong, "the test", "A glove")
    drain()
    assert verdict_everywhere(site, batch) == OUT
    assert limit_alerts().get().ended_at is None

    # The code was wrong, too: the sample is of the next melt.
    following = foundry.melt(89.6, "M1", name="Following")
    assert [verdict_everywhere(site, each) for each in (batch, following)] == [IN, OUT]


def test_a_result_that_comes_after_its_photo_was_set_aside_fails_the_melt(site, foundry):
    batch = foundry.start()
    foundry.photo(92.0)
    wrong = foundry.photo(91.9, "M1")
    end_batch(batch, "the test")
    set_aside(wrong, "the test", "A glove")
    drain()
    assert verdict_everywhere(site, batch) == IN
    foundry.assay("M1", 89.5)
    assert verdict_everywhere(site, batch) == OUT
    assert limit_alerts().get().ended_at is None


def test_the_sample_of_a_photo_that_is_set_aside_passes_no_melt(site, foundry):
    batch = foundry.melt(91.9, "M1")
    set_aside(Frame.objects.get(sample_code="M1"), "the test", "Another melt's")
    foundry.assay("M1", 92)
    assert from_api(site, batch)["state"] == "none"
    assert batch_section(site, batch)["verdicts"] == ["Nothing to judge"]


def sieved_without_frames(site, passing_pct_by_mm):
    sample = take_sample(Stream.objects.get(pk=site.crusher.pk))
    rows = [f"{sample.code},{mm},{pct}" for mm, pct in passing_pct_by_mm.items()]
    site.lab("\n".join(["sample,sieve_mm,passing_pct", *rows]))
    drain()
    return sample


def test_a_sample_fails_its_batch_without_any_frame_or_model(site):
    limits = [Limit(4, 0, 20), Limit(8, 30, 50), Limit(16, 60, 90), Limit(32, 90, 100)]
    batch = run_batch(site, limits, largest_mm=None)
    sample = sieved_without_frames(site, {4: 30, 8: 60, 16: 95, 32: 100})
    assert verdict_everywhere(site, batch) == OUT
    assert limit_alerts().get().detail.endswith("failed at 4, 8, 16 mm.")

    end_batch(batch, "the test")
    drain()
    elsewhere = (MONDAY, MONDAY + timedelta(seconds=10))
    revising.match_to_window(sample, site.crusher, elsewhere, "the test", "the wrong day")
    drain()
    assert from_api(site, batch)["state"] == "none"


@pytest.mark.parametrize(
    ("passing_pct_by_mm", "words"),
    [
        ({4: 10, 8: 40, 32: 100}, IN),
        ({8: 40, 32: 100}, "In limits on the measured sieves"),
        ({4: 10, 8: 40, 32: 97}, OUT),
        ({2: 25, 3: 28}, OUT),
    ],
)
def test_a_sieving_decides_the_limits_that_it_can(site, passing_pct_by_mm, words):
    batch = run_batch(site, [Limit(4, 0, 20), Limit(8, 30, 50)], largest_mm=30)
    sieved_without_frames(site, passing_pct_by_mm)
    assert verdict_everywhere(site, batch) == words


def test_an_assay_that_has_only_its_time_fails_the_melt_of_that_time(site):
    stream = Cabinet(site).stream
    batch = stream.batches.create(
        name="Melt",
        product=product_of(list(BIRCH)),
        starts_at=MONDAY,
        ends_at=MONDAY + timedelta(hours=1),
    )
    sample = Sample.objects.create(plant=site.plant, code="M1", sampled_at=MONDAY)
    site.lab("sample,copper_pct\nM1,85")
    drain()
    assert verdict_everywhere(site, batch) == OUT

    LabResult.objects.filter(sample=sample).update(status=LabResult.Status.INVALID)
    assert batch_section(site, batch)["verdicts"] == ["Nothing to judge"]
