"""Corrections of a frame's outlines, through the editor's addresses."""

import json

import pytest

from beltlab.accounts.models import Role
from beltlab.estimates.corrections import latest_corrections
from beltlab.streams.setups import change_setup
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain

BOULDER = {"tool": "add", "points": [[40, 40], [240, 40], [240, 220], [40, 220]]}
SAND = {"tool": "fines", "points": [[250, 10], [330, 10], [330, 90]]}


@pytest.fixture
def frame(site):
    frame = site.send(rubble(1).image, "A", MONDAY, site.crusher)
    site.lab("sample,sieve_mm,passing_pct\nA,8,20\nA,16,60\nA,45,100")
    drain()
    return frame


def post(browser, frame, step, base=0, **fields):
    body = json.dumps({"base": base, **fields})
    return browser.post(f"/frames/{frame.pk}/edit/{step}/", body, content_type="application/json")


def test_a_correction_stands_beside_the_record_and_changes_none_of_it(site, frame):
    on_record = frame.estimates.get().answer
    compared = site.crusher.comparisons.get().estimate
    browser = site.browser(Role.LAB)
    assert "Sieve size" in post(browser, frame, "try", edits=[BOULDER], look_at=[99, 99]).text
    assert not frame.corrections.exists()

    page = browser.get(post(browser, frame, "save", edits=[BOULDER]).json()["next"]).text
    drain()
    correction = frame.corrections.get()
    assert f"As corrected by {correction.made_by}" in page
    assert correction.answer.largest_mm > 1.5 * on_record.largest_mm
    assert frame.estimates.get().answer == on_record
    assert site.crusher.comparisons.get().estimate == compared
    (listed,) = site.api().get(f"/api/v1/frames/{frame.pk}/corrections/").json()["results"]
    assert listed["answer"]["largest_mm"] == correction.answer.largest_mm

    place = {"x": 99, "y": 99}
    own = browser.get(f"/frames/{frame.pk}/overlay/", place).json()
    assert browser.get(f"/frames/{frame.pk}/overlay/", place | {"revision": 1}).json() != own


def test_revisions_build_on_each_other_and_a_stale_one_is_refused(site, frame):
    first = site.browser(Role.LAB)
    second = site.browser(Role.MANAGER)
    for _click in range(2):
        assert post(first, frame, "save", edits=[BOULDER]).status_code == 200
    assert "meanwhile" in post(second, frame, "save", edits=[SAND]).json()["error"]
    assert post(second, frame, "save", base=1, edits=[SAND]).status_code == 200

    (latest,) = latest_corrections(site.crusher)
    assert latest.number == 2
    assert latest.answer.largest_mm == latest.previous.answer.largest_mm
    assert latest.cells.touched.sum() > latest.previous.cells.touched.sum()


def test_a_correction_is_not_laid_over_another_region(site, frame):
    browser = site.browser()
    post(browser, frame, "save", edits=[BOULDER])
    change_setup(site.crusher, {"mm_per_px": 0.9}, whole_past=True)
    drain()
    assert browser.get(f"/frames/{frame.pk}/overlay/", {"revision": 1}).status_code == 404
    assert 'data-base="0"' in browser.get(f"/frames/{frame.pk}/edit/").text
    assert frame.corrections.count() == 1


@pytest.mark.parametrize(
    "fields",
    [{"edits": []}, {"edits": [{"tool": "add", "points": []}]}, {"edits": [BOULDER] * 501}],
)
def test_unfit_edits_save_nothing(site, frame, fields):
    assert post(site.browser(), frame, "save", **fields).status_code == 400
    assert not frame.corrections.exists()


def test_film_shows_its_pieces(site):
    frame = site.send(film(1).image)
    legend = site.browser().get(f"/frames/{frame.pk}/overlay/").json()["legend"]
    assert legend
