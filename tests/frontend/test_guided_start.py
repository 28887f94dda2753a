"""From adding a stream to a number that the lab has borne out."""

import re

import cv2
import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.accounts.models import Role
from beltlab.agent.running import _in_words
from beltlab.agent.state import AgentPart
from beltlab.frames.models import Frame
from beltlab.streams.models import Product, Stream
from beltlab.streams.setups import change_setup, create_stream
from estimators.imaging.camera import Box
from frontend.checklist import checklist_of
from tests.lumpy import answer_of
from tests.pictures import encoded, face, film, rubble
from tests.plants import drain
from tests.sampled_streams import Cabinet


def file_of(image):
    return ContentFile(encoded(image), "photo.png")


def even(level, size=(150, 200)):
    return np.full((*size, 3), level, np.uint8)


@pytest.mark.parametrize(
    ("looks_at", "asked", "not_asked"),
    [
        ("belt-psd", "roi mm_per_px belt_speed_m_s sieves_mm", "card mass_basis"),
        ("belt-mass", "roi mm_per_px travel_time_s mass_basis", "card sieves_mm model"),
        ("bench-mass", "roi mass_basis", "card mm_per_px belt_speed_m_s"),
        ("cabinet-copper", "roi card", "mm_per_px belt_speed_m_s sieves_mm mass_basis"),
        ("stockpile-psd", "sieves_mm", "roi card mm_per_px belt_speed_m_s"),
    ],
)
def test_a_new_stream_is_asked_only_what_its_kind_needs(site, looks_at, asked, not_asked):
    fields = {"name": "New", "looks_at": looks_at}
    page = site.browser().post(f"/plants/{site.plant.pk}/streams/new/", fields, follow=True).text
    stream = Stream.objects.get(name="New")
    assert f"{stream.kind}-{stream.quantities[0]}" == looks_at
    names = set(re.findall(r'name="(\w+)"', page))
    assert names >= set(asked.split())
    assert not names & set(not_asked.split())
    assert "Add the first photo" in page


def test_a_stream_needs_a_subject_and_its_own_name_and_may_be_sent_as_before(site):
    browser = site.browser()
    url = f"/plants/{site.plant.pk}/streams/new/"
    assert "Choose what the camera looks at" in browser.post(url, {"name": "New"}).text
    twin = {"name": site.belt.name.upper(), "looks_at": "belt-psd"}
    assert "of this name already" in browser.post(url, twin).text
    released = {"name": "New", "quantities": ["mass", "psd"], "kind": "bench", "mm_per_px": "0,5"}
    browser.post(url, released)
    stream = Stream.objects.get(name="New")
    assert (stream.kind, stream.quantities) == ("bench", ["mass", "psd"])
    assert stream.current_setup.mm_per_px == 0.5


def test_a_value_that_its_kind_does_not_need_is_shown_so_that_it_can_be_cleared(site):
    change_setup(site.crusher, {"card": Box(0, 0, 9, 9)})
    assert 'name="card"' in site.browser().get(f"/streams/{site.crusher.pk}/setup/").text


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("dark", even(3, (75, 100)), "is 100 pixels wide, and the image 200"),
        ("dark", even(120), "is not dark"),
        ("flat", even(255), "too dark or overexposed"),
        ("roi", "100,100,150,20", "outside the 200 x 150 image"),
        ("card", "190,0,20,20", "outside the 200 x 150 image"),
    ],
    ids=["small dark", "bright dark", "white flat", "region", "card"],
)
def test_what_would_spoil_every_frame_is_refused_by_trial_and_save(site, field, value, complaint):
    site.send(film(1).image)
    browser = site.browser()
    for path in ("setup/trial/", "setup/"):
        fields = {field: value if isinstance(value, str) else file_of(value)}
        assert complaint in browser.post(f"/streams/{site.belt.pk}/{path}", fields).text
    assert site.belt.setups.count() == 1


def test_the_trial_uses_the_files_and_good_ones_are_saved(site):
    stream = Cabinet(site).stream
    dim = face(90) // 4
    site.send(dim, stream=stream)
    browser = site.browser()
    url = f"/streams/{stream.pk}/setup/"
    assert "needs lab samples" in browser.post(f"{url}trial/", {}).text
    size = dim.shape[:2]
    tried = browser.post(f"{url}trial/", {"dark": file_of(even(63, size))})
    assert "dark" in str(tried.context["answers"][0].answer.reason)
    browser.post(url, {"dark": file_of(even(2, size)), "flat": file_of(even(128, size))})
    assert "Files in use: dark frame, flat field" in browser.get(url).text


@pytest.mark.parametrize("region_first", [False, True])
def test_the_first_scale_holds_for_the_photo_that_it_was_set_on(site, region_first):
    stream = create_stream(site.plant, "New", ["psd"])
    browser = site.browser()
    url = f"/streams/{stream.pk}/setup/"
    browser.post(f"{url}photo/", {"photo": file_of(rubble(1).image)})
    assert "?step=scale" in browser.get(url).text
    if region_first:
        browser.post(url, {"roi": "10,10,300,300"})
    browser.post(url, {"roi": "10,10,300,300", "mm_per_px": "0.6"})
    drain()
    assert answer_of(stream.frames.get()).d50_mm


def test_the_set_up_opens_although_its_photo_is_lost(site):
    default_storage.delete(site.send(film(1).image).image.name)
    assert "Start with a photo" in site.browser().get(f"/streams/{site.belt.pk}/setup/").text


def test_the_checklist_leads_to_trust_and_then_goes(site):
    cabinet = Cabinet(site)

    def next_task():
        checklist = checklist_of(Stream.objects.get(pk=cabinet.stream.pk))
        return checklist and checklist.next_task.title

    assert next_task() == "First photo"
    assert "spectrograph" in " ".join(checklist_of(cabinet.stream).sampling_advice)
    cabinet.sample(4)
    assert next_task() == "4 of 10 lab samples"
    cabinet.sample(8)
    assert next_task() == "First model"
    cabinet.train()
    cabinet.sample(5)
    assert cabinet.stream.statuses.get().trust == "agrees"
    assert next_task() is None


def test_the_furnace_goes_by_typed_limits_and_names_a_wrong_size(site):
    cabinet = Cabinet(site)
    cabinet.sample(20)
    cabinet.train()
    browser = site.browser(Role.LAB)
    url = f"/streams/{cabinet.stream.pk}/furnace/"
    result = browser.post(url, {"photo": file_of(face(90))}).url
    assert "Within the limits" in browser.get(f"{result}&grade=ISRI Birch/Cliff&low=85%25").text
    assert "Outside the limits" in browser.get(f"{result}&low=96 %25").text
    unreadable = browser.get(f"{result}&grade=ISRI Birch/Cliff&low=much").text
    assert "No verdict: mend the target" in unreadable
    assert "data-verdict" not in unreadable

    large = file_of(cv2.resize(face(91), None, fx=3, fy=3))
    assert "image size is" in browser.post(url, {"photo": large}, follow=True).text


def test_too_much_at_once_gets_a_page_that_says_what_to_do(site, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 3
    browser = site.browser()
    url = f"/streams/{site.belt.pk}/"
    too_many = browser.post(url, {"photos": [file_of(film(seed).image) for seed in range(4)]})
    too_large = browser.post(url, CONTENT_LENGTH=str(53 * 6 * 2**20))
    for answer in (too_many, too_large):
        assert answer.status_code == 413
        assert "At most 3 files and 300 MB" in answer.text
        assert "smaller lots" in answer.text
    assert not Frame.objects.exists()


def test_no_error_number_reaches_a_page(site):
    error = FileNotFoundError(2, "No such file or directory", "/cam")
    assert _in_words(error, AgentPart.SOURCE) == "Cannot use /cam: No such file or directory."
    url = f"/api/v1/streams/{site.belt.pk}/heartbeat/"
    site.api().post(url, {"trouble": str(error)}, "application/json")
    assert site.belt.link.agent_report["trouble"] == "No such file or directory: '/cam'"


def test_a_product_needs_a_limit_and_a_name_of_its_own(site):
    browser = site.browser()
    grade = "/products/new/?quantity=copper"
    browser.post(grade, {"name": "QA Birch", "0-low_pct": "94 %"})
    twin = browser.post(grade, {"name": "qa  birch", "0-low_pct": "90"})
    assert "of this name already" in twin.text
    only_sieves = {"name": "Open", "0-sieve_mm": "8", "1-sieve_mm": "16"}
    assert "Give at least one limit" in browser.post("/products/new/", only_sieves).text
    assert "Give at least one limit" in browser.post(grade, {"name": "All", "0-low_pct": "0"}).text
    assert Product.objects.get().name == "QA Birch"
