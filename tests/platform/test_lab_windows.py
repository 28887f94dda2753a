"""Samples that meet their frames by time."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.base import ContentFile

from beltlab.frames.intake import receive
from beltlab.lab import revising
from beltlab.lab.models import Sample
from beltlab.lab.states import with_states
from beltlab.lab.windows import frames_of
from beltlab.lab_reader.results import Rejected
from beltlab.quality.models import Comparison
from beltlab.streams.setups import change_setup, create_stream
from tests.lab_results import codes_flagged, compared_lab_values
from tests.pictures import encoded, rubble
from tests.plants import MONDAY, drain


@pytest.fixture
def photograph(site):
    """Send frames to a belt whose material is sampled 40 s after the camera, for 6 s."""
    change_setup(site.crusher, {"travel_time_s": 40, "sample_duration_s": 6}, whole_past=True)
    site.crusher = site.plant.streams.get(pk=site.crusher.pk)

    def send(start, *seconds):
        image = rubble(1).image
        times = [start + timedelta(seconds=second) for second in seconds]
        return [site.send(image, at=time, stream=site.crusher) for time in times]

    return send


def sieved(site, when, code="A", **options):
    site.lab(f"sample,sampled_at,sieve_mm,passing_pct\n{code},{when},8,20", **options)
    return Sample.objects.get(code=code)


def test_a_sample_meets_the_frames_of_its_time_less_the_travel_and_late_ones_count(
    site, photograph
):
    _, inside, _ = photograph(MONDAY, -44, -42, 0)
    sample = sieved(site, "2026-03-02 09:00:00")
    assert frames_of(sample) == [inside]
    assert compared_lab_values() == [[20]]
    assert not codes_flagged("uncertain")
    photograph(MONDAY, -38)
    drain()
    assert Comparison.objects.get().frames == 2

    change_setup(site.crusher, {"travel_time_s": 0}, whole_past=True)
    drain()
    assert Comparison.objects.get().captured_at == MONDAY


def test_the_time_of_an_upload_matches_nothing(site, photograph):
    frame, _ = receive(site.crusher, ContentFile(encoded(rubble(1).image), "f.png"), None)
    sieved(site, (frame.captured_at + timedelta(seconds=40)).isoformat())
    assert compared_lab_values() == []
    assert codes_flagged("unmatched") == ["A"]


def test_a_time_to_the_minute_is_flagged_until_someone_chooses_the_frames(site, photograph):
    _, other = photograph(MONDAY, -40, -20)
    sample = sieved(site, "2026-03-02 09:00")
    drain()
    assert site.api().get("/api/v1/comparisons/").json()["results"][0]["time_uncertain"]
    assert codes_flagged("uncertain") == ["A"]
    revising.match_to_frames(sample, [other], "Ann", "I saw the gap on the belt")
    drain()
    assert Comparison.objects.get().captured_at == other.captured_at
    assert not codes_flagged("uncertain")


@pytest.mark.parametrize(
    ("window_s", "time_within_s", "by_hand", "is_uncertain"),
    [
        (6, 60, False, True),
        (59.5, 60, False, True),
        (60, 60, False, False),
        (6, 60, True, False),
        (6, 1, False, False),
        (1, 2, False, True),
        (None, 60, False, False),
    ],
)
def test_a_list_flags_as_uncertain_what_the_sample_itself_does(
    site, window_s, time_within_s, by_hand, is_uncertain
):
    ends_at = None if window_s is None else MONDAY + timedelta(seconds=window_s)
    sample = site.plant.samples.create(
        code="A", starts_at=MONDAY, ends_at=ends_at, time_within_s=time_within_s, by_hand=by_hand
    )
    assert sample.is_uncertain is is_uncertain
    assert with_states(Sample.objects.all()).get().uncertain is is_uncertain
    assert codes_flagged("uncertain") == (["A"] if is_uncertain else [])


def test_a_code_says_more_than_a_clock(site, photograph):
    photograph(MONDAY, -40)
    sample = sieved(site, "2026-03-02 09:00")
    named = site.send(rubble(2).image, "A", MONDAY, site.crusher)
    drain()
    assert frames_of(Sample.objects.get(pk=sample.pk)) == [named]


def test_clock_changes(site, photograph):
    (frame,) = photograph(datetime(2026, 3, 29, 1, tzinfo=UTC), -30)
    assert frames_of(sieved(site, "2026-03-29 03:00:10")) == [frame]
    with pytest.raises(Rejected, match="skipped"):
        sieved(site, "2026-03-29 02:30:00", "B")
    with pytest.raises(Rejected, match="twice"):
        sieved(site, "2025-10-26 02:30:00", "B")
    later = sieved(site, "2025-10-26 02:30:00", "B", answers={"clock:B": "second"})
    assert later.sampled_at == datetime(2025, 10, 26, 1, 30, tzinfo=UTC)


def test_with_two_belts_the_import_asks_which(site):
    second = create_stream(site.plant, "Second", ["psd"])
    with pytest.raises(Rejected, match="which belt"):
        sieved(site, "2026-03-02 09:00")
    assert sieved(site, "2026-03-02 09:00", answers={"stream": "Second"}).stream == second
