"""One verdict everywhere: trust, the lab's last word, and the alert on a batch that has ended."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.estimates.setting_aside import set_aside
from beltlab.frames.models import Archive, Frame
from beltlab.lab import revising
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.windows import take_sample
from beltlab.pipeline import ask_for_verdicts
from beltlab.products.batch_alerts import end_old_alerts
from beltlab.products.batches import end_batch, start_batch
from beltlab.products.judging import verdict_on_frame
from beltlab.products.limits import Limit
from beltlab.quality.models import BatchVerdict
from beltlab.quality.trust_wording import trust_in_words
from beltlab.streams.models import Batch, Stream
from beltlab.streams.setups import change_setup
from tests.lumpy import run_batch
from tests.pictures import face
from tests.plants import MONDAY, drain
from tests.reporting import batch_section, first_section, pdf_text, product_of, rows_of
from tests.sampled_streams import Cabinet

BIRCH = Limit(None, 90, 100)
IN = "In limits"
OUT = "Out of limits"
UNTRUSTED = "No verdict: model not trusted"


class Foundry(Cabinet):
    """A cabinet with a live model, which makes melts to one grade."""

    def __init__(self, site):
        super().__init__(site)
        self.sample(20)
        self.train()
        self.grade = product_of(list(BIRCH)).product
        self.browser = site.browser()

    def start(self, name="Melt", product=None):
        stream = Stream.objects.get(pk=self.stream.pk)
        return start_batch(stream, "the test", name, product or self.grade)

    def photo(self, content, code="", at=None, **look):
        stream = Stream.objects.get(pk=self.stream.pk)
        return self.site.send(face(content, **look), code, at or timezone.now(), stream)

    def melt(self, content, code="", name="Melt"):
        """Make a whole melt with one photo."""
        batch = self.start(name)
        self.photo(content, code)
        drain()
        end_batch(batch, "the test")
        drain()
        return batch

    def assay(self, code, content, **delivery):
        self.site.lab(f"sample,copper_pct\n{code},{content}", **delivery)
        drain()

    def on_frame(self, frame):
        return verdict_on_frame(frame.estimates.get(of_record=True), BIRCH)

    @property
    def latest_value(self):
        url = f"/api/v1/streams/{self.stream.pk}/heartbeat/"
        return self.site.api().post(url, {}, "application/json").json()["values"]["copper"]

    @property
    def on_overview(self):
        rows = rows_of(first_section(self.site, "overview/"), "streams")
        return next(row["Limits"] for row in rows if row["Stream"] == "Cabinet")


@pytest.fixture
def foundry(site):
    return Foundry(site)


def from_api(site, batch):
    listed = site.api().get(f"/api/v1/streams/{batch.stream_id}/batches/").json()["results"]
    return next(row["verdict"] for row in listed if row["id"] == batch.pk)


def verdict_everywhere(site, batch):
    """Give the verdict, after checking that the API, the batch's report and the list agree."""
    words = from_api(site, batch)["words"]
    day = batch.starts_at.astimezone(site.plant.zone).date()
    section = first_section(site, f"streams/{batch.stream_id}/report/?since={day}&until={day}")
    listed = {row["Batch"]: row["Verdict"] for row in rows_of(section, "batches")}
    assert batch_section(site, batch)["verdicts"] == [words]
    assert listed[batch.name] == words
    return words


def limit_alerts():
    return Alert.objects.filter(kind="limits")


def test_a_model_in_doubt_decides_nothing_and_each_batch_keeps_the_trust_of_its_time(site, foundry):
    before = foundry.melt(93.0, name="Before")
    assert foundry.latest_value["quality"] == "good"

    roi = foundry.stream.current_setup.roi
    change_setup(foundry.stream, {"roi": (50, 50, 120, 120)})
    during = foundry.start("During")
    frames = [foundry.photo(93.1), foundry.photo(82.0)]
    drain()
    assert foundry.on_overview.startswith(UNTRUSTED)
    assert verdict_everywhere(site, during) == UNTRUSTED
    assert foundry.latest_value["quality"] == "uncertain"
    assert foundry.latest_value["distrust"] == "doubt"
    assert [foundry.on_frame(frame).outcome for frame in frames] == ["untrusted"] * 2
    assert "is not the one" in foundry.browser.get(f"/streams/{foundry.stream.pk}/").text

    change_setup(foundry.stream, {"roi": roi})
    drain()
    assert foundry.latest_value["quality"] == "uncertain"
    last = foundry.photo(93.2)
    drain()
    assert foundry.latest_value["quality"] == "good"
    assert foundry.on_frame(last).outcome == "in"
    after = foundry.melt(93.3, name="After")
    assert [verdict_everywhere(site, each) for each in (before, during, after)] == [
        IN,
        UNTRUSTED,
        IN,
    ]
    assert not limit_alerts().exists()


def test_a_drift_that_the_lab_reports_late_takes_back_only_the_verdicts_since(site, foundry):
    def melt_on(day):
        starts_at = MONDAY + timedelta(day)
        batch = foundry.stream.batches.create(
            name=f"Day {day}",
            product=foundry.grade.versions.get(),
            starts_at=starts_at,
            ends_at=starts_at + timedelta(hours=1),
        )
        foundry.photo(93 + day / 10, at=starts_at)
        drain()
        return batch

    earlier = melt_on(1)
    later = melt_on(3)
    assert verdict_everywhere(site, later) == IN
    foundry.sample(12, bias=2, at=MONDAY + timedelta(2))
    assert verdict_everywhere(site, earlier) == IN
    assert verdict_everywhere(site, later) == UNTRUSTED
    assert from_api(site, later)["distrust"] == "drifting"

    running = foundry.start()
    frame = foundry.photo(93.0, "M1")
    drain()
    assert foundry.latest_value["quality"] == "uncertain"
    foundry.assay("M1", 95)
    assert verdict_everywhere(site, running) == IN
    assert foundry.on_overview == "In limits. By the lab's sample M1."
    assert foundry.on_frame(frame).outcome == "in"


def test_changed_images_take_the_verdict_of_their_batch_and_of_no_other(site, foundry):
    before = foundry.melt(93.0, name="Before")
    dim = foundry.start("Dim")
    for number in range(14):
        foundry.photo(92 + number / 10, lamp=(0.75,) * 3)
    end_batch(dim, "the test")
    drain()
    assert Alert.objects.filter(kind="images").exists()
    assert verdict_everywhere(site, before) == IN
    assert verdict_everywhere(site, dim) == UNTRUSTED
    assert foundry.latest_value["quality"] == "uncertain"


def test_trust_is_green_only_where_the_error_is_small_enough_for_the_limits(foundry):
    foundry.sample(5, at=timezone.now() - timedelta(days=1))

    def badge_for(product):
        foundry.start(product.name, product)
        drain()
        return trust_in_words(foundry.stream.statuses.get())

    assert badge_for(foundry.grade)[:2] == ("good", "Agrees with the lab")
    narrow = badge_for(product_of([None, 90, 90.3], name="Narrow").product)
    assert narrow[:2] == ("open", "Not precise enough")
    assert narrow.note.endswith("where the limits allow 0.2.")
    assert narrow.note in foundry.browser.get("/").text

    foundry.photo(84.0)
    drain()
    assert foundry.on_overview == OUT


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


def test_a_melt_whose_successor_starts_at_once_alerts_once(site, foundry):
    batch = foundry.start("First")
    foundry.photo(84.0)
    foundry.start("Second")
    drain()
    assert limit_alerts().get().path == f"/batches/{batch.pk}/"

    foundry.photo(84.1, at=batch.starts_at)
    drain()
    assert verdict_everywhere(site, batch) == OUT
    assert limit_alerts().get().ended_at is None

    limit_alerts().update(started_at=timezone.now() - timedelta(days=2))
    end_old_alerts()
    foundry.photo(84.2, at=batch.starts_at)
    drain()
    assert limit_alerts().get().ended_at


def test_late_frames_alert_but_an_archive_and_an_upgrade_do_not(site, foundry):
    late = foundry.start("Late")
    archived = foundry.start("Archived")
    end_batch(archived, "the test")
    drain()
    frame = foundry.photo(84.0, at=archived.starts_at)
    Frame.objects.filter(pk=frame.pk).update(archive=Archive.objects.create(stream=foundry.stream))
    drain()
    assert verdict_everywhere(site, archived) == OUT
    assert not limit_alerts().exists()

    foundry.photo(84.1, at=late.starts_at)
    drain()
    assert limit_alerts().get().path == f"/batches/{late.pk}/"

    limit_alerts().update(ended_at=timezone.now())
    BatchVerdict.objects.all().delete()
    migration = import_module("beltlab.quality.migrations.0006_old_batches_are_no_news")
    migration.mark_as_told(apps, None)
    assert verdict_everywhere(site, late) == OUT
    ask_for_verdicts()
    drain()
    assert BatchVerdict.objects.get(batch=late).verdict.outcome == "out"
    assert limit_alerts().count() == 1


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


def test_a_list_of_batches_takes_no_query_for_each(site, foundry, django_assert_max_num_queries):
    for number in range(15):
        foundry.start(f"Melt {number}")
        foundry.photo(92 + number / 10)
    drain()
    assert Batch.objects.count() == 15
    api = site.api()
    for path in ("batches", "report"):
        with django_assert_max_num_queries(20):
            api.get(f"/api/v1/streams/{foundry.stream.pk}/{path}/")
