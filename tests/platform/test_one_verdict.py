"""One verdict everywhere, which a model gives only while it is trusted."""

from datetime import timedelta

import pytest
from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.products.batches import end_batch
from beltlab.quality.trust_wording import trust_in_words
from beltlab.streams.models import Batch
from beltlab.streams.setups import change_setup
from tests.plants import MONDAY, drain
from tests.platform.foundry import (
    IN,
    OUT,
    UNTRUSTED,
    Foundry,
    from_api,
    limit_alerts,
    verdict_everywhere,
)
from tests.reporting import product_of


@pytest.fixture
def foundry(site):
    return Foundry(site)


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

    foundry.sample(8)  # The rest of the chart's baseline.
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
