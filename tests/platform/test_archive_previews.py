"""An archive's preview is worked out in memory, and says what its import then does."""

from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from beltlab.archives.importing import import_archive
from beltlab.archives.previewing import preview_matches
from beltlab.archives.surveying import OldPhoto
from beltlab.databases.long_writes import TAKES_A_WRITE_LOCK
from beltlab.lab.models import Sample, valid_results
from beltlab.lab.uploads import LabUpload
from beltlab.lab.windows import frames_of
from estimators.errors import BadInput
from tests.pictures import film, save
from tests.plants import MONDAY

UPLOAD = LabUpload("the test")
TO_MIDNIGHT_S = 15 * 3600
WEIGHING = "sample,starts_at,ends_at,mass_g|{},2026-03-02 {}:00,2026-03-02 {}:00,5"
TIMED = "sample,sampled_at,mass_g|A,2026-03-02 {},5"


def as_labs(texts):
    return [(Path(f"{n}.csv"), text.replace("|", "\n").encode()) for n, text in enumerate(texts)]


def as_photos(folder, codes_and_seconds):
    path = save(folder / "photo.png", film(1).image)
    return [
        OldPhoto(path, code, MONDAY + timedelta(seconds=seconds), "name")
        for code, seconds in codes_and_seconds
    ]


def previewed(site, photos, labs, setup):
    matches = preview_matches(site.belt, photos, labs, setup, UPLOAD)
    return [(match.sample.code, match.photos, match.results) for match in matches]


def imported(site, photos, labs, setup):
    archive = import_archive(site.belt, Path("old"), photos, labs, setup, UPLOAD, lambda: None)
    rows = []
    for sample in Sample.objects.order_by("code", "pk"):
        own_frames = [frame for frame in frames_of(sample) if frame.archive == archive]
        rows.append((sample.code, len(own_frames), valid_results().filter(sample=sample).count()))
    return rows


CASES = {
    "a log that grows, and a copy of it": (
        [("A", 0), ("A", 1), ("C", 2)],
        ["sample,mass_g|A,1", "sample,mass_g|A,1|B,2", "sample,mass_g|A,1|B,2"],
        [("A", 2, 1), ("B", 0, 1), ("C", 1, 0)],
    ),
    "two kinds of test, and an invalid one": (
        [("A", 0)],
        ["sample,mass_g,status|A,1,ok|B,2,void", "sample,copper_pct|A,58"],
        [("A", 1, 2), ("B", 0, 0)],
    ),
    "a sample that runs over midnight": (
        [("A", TO_MIDNIGHT_S - 5), ("A", TO_MIDNIGHT_S + 5)],
        ["sample,sampled_on,mass_g|A,2026-03-03,1"],
        [("A", 2, 1)],
    ),
    "a code that comes again": (
        [("A", 0), ("A", 7 * 86400), ("A", 7 * 86400 + 1)],
        ["sample,sampled_on,mass_g|A,2026-03-09,1"],
        [("A", 1, 0), ("A", 2, 1)],
    ),
    "a time that a later file adds": (
        [("", 0), ("", 60)],
        ["sample,mass_g|A,5", TIMED.format("09:00:00")],
        [("A", 1, 1)],
    ),
    "weighings that follow each other": (
        [("", 0), ("", 3600), ("", 3601)],
        [WEIGHING.format("A", "09", 10), WEIGHING.format("B", 10, 11)],
        [("A", 1, 1), ("B", 2, 1)],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_preview_says_what_the_import_does(site, tmp_path, case):
    taken, texts, expected = CASES[case]
    archive = (site, as_photos(tmp_path, taken), as_labs(texts), {})
    assert sorted(previewed(*archive)) == expected
    assert not Sample.including_hidden.exists()
    assert imported(*archive) == expected
    assert sorted(previewed(*archive)) == expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["sample,mass_g|A,1", "sample,mass_g|A,2"], "already has 1 g"),
        ([WEIGHING.format("A", 10, 12), WEIGHING.format("B", 11, 13)], "overlaps"),
        ([TIMED.format("09:00"), TIMED.format("11:00")], "on record as taken at 09:00"),
        (["sample,mass_g|A,1", "Bale,Net kg|B,2"], "Nobody has confirmed"),
    ],
)
def test_a_preview_refuses_the_file_that_the_import_refuses(site, texts, message):
    for work in (previewed, imported):
        with pytest.raises(BadInput, match=rf"1\.csv: .*{message}"):
            work(site, [], as_labs(texts), {})


def test_the_archives_own_setup_places_the_windows(site, tmp_path):
    photos = as_photos(tmp_path, [("", 0), ("", 1), ("", 40), ("", 90)])
    archive = (site, photos, as_labs([TIMED.format("09:00:40")]), {"travel_time_s": 40})
    assert previewed(*archive) == [("A", 2, 1)]
    assert site.belt.setups.count() == 1
    assert imported(*archive) == [("A", 2, 1)]


def test_stored_samples_and_queued_frames_count_and_stay_as_they_are(site, tmp_path):
    site.lab("sample,mass_g\nA,1")
    site.send(film(2).image, "B", MONDAY - timedelta(days=7))
    before = list(Sample.objects.values())
    photos = as_photos(tmp_path, [("A", 0), ("B", 1)])
    labs = as_labs(["sample,sampled_on,copper_pct|A,2026-03-02,58|B,2026-02-23,59"])
    assert previewed(site, photos, labs, {}) == [("B", 0, 1), ("A", 1, 2), ("B", 1, 0)]
    assert list(Sample.objects.values()) == before
    assert imported(site, photos, labs, {}) == [("A", 1, 2), ("B", 0, 1), ("B", 1, 0)]


def test_a_preview_touches_no_sample_while_it_holds_a_lock(site, tmp_path):
    photos = as_photos(tmp_path, [("A", 0)])
    with CaptureQueriesContext(connection) as queries:
        previewed(site, photos, as_labs(["sample,mass_g|A,1"]), {"travel_time_s": 40})
    statements = [query["sql"] for query in queries]
    first_of_lab = next(number for number, sql in enumerate(statements) if '"lab_' in sql)
    assert any(sql.startswith("ROLLBACK") for sql in statements[:first_of_lab])
    for sql in statements[first_of_lab:]:
        assert sql.startswith("SELECT")
        assert not TAKES_A_WRITE_LOCK.search(sql)
