"""Corrections of a frame's outlines, through the editor's addresses."""

import json
import re

import cv2
import pytest
from django.urls import reverse

from beltlab.accounts.models import Role
from beltlab.estimates.corrections import latest_corrections, save_correction
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.estimates.setting_aside import set_aside
from beltlab.frames.models import Frame
from beltlab.streams.setups import change_setup
from estimators.errors import BadInput
from estimators.psd.editing import Edit
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain

BOULDER = {"tool": "add", "points": [[40, 40], [240, 40], [240, 220], [40, 220]]}
SAND = {"tool": "fines", "points": [[250, 10], [330, 10], [330, 90]]}
EVERYWHERE = {"points": [[0, 0], [320, 0], [320, 320], [0, 320]]}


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
    headings = re.findall(r"(\w+), % passing\s*</th>", page)
    assert headings == ["Corrected", "Camera"]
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


def test_a_wrong_correction_is_withdrawn_and_teaches_no_more(site, frame):
    browser = site.browser()
    post(browser, frame, "save", edits=[BOULDER])
    assert 'data-withdrawn="1"' in browser.get(f"/frames/{frame.pk}/edit/?again").text
    assert post(browser, frame, "save", withdrawn=1).status_code == 200
    assert frame.corrections.get(number=2).answer.value == frame.estimates.get().answer.value
    assert not latest_corrections(site.crusher)
    assert "meanwhile" in post(browser, frame, "save", withdrawn=1, edits=[SAND]).json()["error"]


def test_a_correction_is_not_laid_over_another_region(site, frame):
    browser = site.browser()
    post(browser, frame, "save", edits=[BOULDER])
    change_setup(site.crusher, {"mm_per_px": 0.9}, whole_past=True)
    drain()
    assert browser.get(f"/frames/{frame.pk}/overlay/", {"revision": 1}).status_code == 404
    assert 'data-base="0"' in browser.get(f"/frames/{frame.pk}/edit/").text
    assert frame.corrections.count() == 1


def test_edits_drawn_before_a_change_of_the_setup_are_refused(site, frame):
    drawn_on = site.crusher.current_setup.pk
    change_setup(site.crusher, {"mm_per_px": 0.9}, whole_past=True)
    drain()
    saved = post(site.browser(), frame, "save", edits=[BOULDER], setup=drawn_on)
    assert "set-up has been changed" in saved.json()["error"]
    assert not frame.corrections.exists()


def test_a_frame_that_is_set_aside_is_not_corrected(site, frame):
    browser = site.browser()
    set_aside(frame, "the test", "A glove")
    drain()
    assert browser.get(f"/frames/{frame.pk}/edit/").url == f"/frames/{frame.pk}/"
    assert "set aside" in post(browser, frame, "save", edits=[BOULDER]).json()["error"]


def test_a_frame_whose_file_is_lost_answers_404(site, frame):
    browser = site.browser()
    frame.image.storage.delete(frame.image.name)
    assert browser.get(f"/frames/{frame.pk}/").status_code == 200
    assert post(browser, frame, "save", edits=[BOULDER]).status_code == 404
    for name in ("overlay", "region", "preview", "original", "particles"):
        assert browser.get(reverse(name, args=[frame.pk])).status_code == 404, name
    assert site.api().get(f"/api/v1/frames/{frame.pk}/outlines/").status_code == 404


def test_nothing_is_saved_if_a_rule_has_just_removed_the_image(frame):
    outlined = OutlinedFrame(frame)
    Frame.objects.filter(pk=frame.pk).update(image="")
    with pytest.raises(BadInput, match="removed"):
        save_correction(outlined, None, [Edit(**BOULDER)], "the test")


def test_no_edit_gives_a_blurred_frame_a_curve(site):
    frame = site.send(cv2.GaussianBlur(rubble(1).image, (0, 0), 5), stream=site.crusher)
    drain()
    post(site.browser(), frame, "save", edits=[EVERYWHERE | {"tool": "fines"}, BOULDER])
    assert frame.corrections.get().answer.reason == frame.estimates.get().answer.reason


def test_outlines_that_leave_most_unexplained_give_no_curve(site, frame):
    edits = [EVERYWHERE | {"tool": "add"}, {"tool": "delete", "points": [[9, 9]]}, BOULDER]
    post(site.browser(), frame, "save", edits=edits)
    assert "unexplained" in frame.corrections.get().answer.reason


def test_the_chart_says_whether_its_curve_is_corrected(site, frame):
    browser = site.browser()
    assert "Corrected by hand" not in post(browser, frame, "try").text
    assert "Corrected by hand" in post(browser, frame, "try", edits=[BOULDER]).text


def test_an_image_of_another_size_is_shown_without_the_scale(site, frame):
    other = site.send(rubble(2, side=480).image, stream=site.crusher)
    drain()
    browser = site.browser()
    shown = browser.get(f"/frames/{other.pk}/overlay/").json()
    assert shown["mmPerPx"] is None
    assert shown["legend"][0]["name"].endswith(" px")
    post(browser, other, "save", edits=[BOULDER])
    assert other.corrections.get().answer.status == "refused"


def test_the_scale_bar_of_a_line_camera_names_its_direction(site, frame):
    change_setup(site.crusher, {"mm_per_px_along": 0.9}, whole_past=True)
    assert site.browser().get(f"/frames/{frame.pk}/overlay/").json()["scaleUnit"] == "mm across"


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
