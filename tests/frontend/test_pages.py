"""The plants' and streams' pages: uploads, set-up, escaping and query counts."""

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from beltlab.accounts.models import Plant, Role
from beltlab.frames.models import Frame
from beltlab.quality.models import Comparison
from beltlab.streams.models import Stream
from beltlab.streams.setups import create_stream
from estimators.files import modelfile
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.particles import estimator as particles
from estimators.particles.kind import PARTICLES
from tests.pictures import encoded, film, rubble, single
from tests.plants import drain


def test_of_several_photos_the_good_ones_are_taken_once_and_the_bad_one_named(site):
    files = {"a.png": encoded(film(1).image), "b.png": encoded(film(2).image), "c.png": b"text"}
    browser = site.browser()
    for _ in range(2):
        photos = [ContentFile(data, name) for name, data in files.items()]
        page = browser.post(f"/streams/{site.belt.pk}/", {"photos": photos}, follow=True).text
    assert "c.png was not taken" in page
    assert "not added again: 2 of 3" in page
    assert Frame.objects.count() == 2


def test_a_scale_may_be_typed_with_a_comma_and_a_bad_region_says_why(site):
    browser = site.browser()
    url = f"/streams/{site.crusher.pk}/setup/"
    assert "Give X,Y,W,H" in browser.post(url, {"roi": "1,2"}).text
    browser.post(url, {"mm_per_px": "0,39", "roi": "1, 2, 30, 40", "sieves_mm": "8,5.6"})
    setup = site.crusher.setups.latest("pk")
    assert setup.mm_per_px == 0.39
    assert setup.roi == [1, 2, 30, 40]
    assert setup.sieves_mm == [5.6, 8]
    assert 'value="1,2,30,40"' in browser.get(url).text


def test_a_lab_files_problems_are_listed(site):
    body = {"plant": site.plant.pk}
    file = ContentFile(b"sample,mass_g\nA,x\n", "a.csv")
    page = site.browser().post("/lab/", body | {"file": file}, follow=True).text
    assert "Nothing is imported" in page
    assert "Row 2, column mass_g" in page


def test_a_lab_files_preview_counts_the_new_and_the_known_results(site):
    site.lab("sample,mass_g\nA,5\n")
    file = ContentFile(b"Net g;Probe\n5;A\n6;B\n7;C\n", "a.csv")
    page = site.browser().post("/lab/", {"plant": site.plant.pk, "file": file}, follow=True).text
    assert "2 new results" in page
    assert "and 1 known already" in page


def test_users_text_stays_text_and_simulated_data_is_always_labelled(site):
    mark = "</script><b>"
    Plant.objects.update(name=mark)
    site.organisation.simulated = True
    site.organisation.save()
    site.weigh(range(12))
    frame = site.send(film(50).image, mark)
    source = site.lab(f"sample,mass_g\n{mark},10\n", lab=mark)
    site.train()
    browser = site.browser()
    compared = Comparison.objects.get(sample__code=mark)
    urls = [
        "/",
        "/lab/",
        "/against-lab/",
        f"/against-lab/{compared.pk}/",
        f"/plants/{site.plant.pk}/",
        f"/streams/{site.belt.pk}/",
        f"/streams/{site.belt.pk}/report/?since=2026-03-01",
        f"/admin/streams/{site.belt.pk}/",
        f"/admin/models/{compared.version_id}/",
        f"/frames/{frame.pk}/",
        f"/lab/imports/{source.pk}/",
        "/samples/",
        f"/samples/{compared.sample_id}/",
        f"/samples/{compared.sample_id}/match/",
        f"/samples/{compared.sample_id}/label/",
        f"/plants/{site.plant.pk}/enter/scale/",
    ]
    for url in urls:
        page = browser.get(url).text
        assert "&lt;/script&gt;&lt;b&gt;" in page, url
        assert mark not in page, url
        assert "Simulated data" in page, url


def test_the_overview_counts_the_samples_still_needed(site):
    site.weigh(range(4))
    drain()
    assert "Not yet calibrated: 4 of 10 samples" in site.browser().get("/").text


def test_more_plants_and_samples_need_no_more_queries(site):
    month = f"/plants/{site.plant.pk}/?since=2026-03-01&until=2026-03-30"

    def queries():
        by_url = {}
        for url in ("/", "/against-lab/", "/admin/streams/", "/admin/models/", month):
            with CaptureQueriesContext(connection) as captured:
                assert browser.get(url).status_code == 200
            by_url[url] = len(captured)
        return by_url

    browser = site.browser()
    site.weigh(range(12))
    site.train()
    few = queries()
    site.weigh(range(12, 20))
    site.train()
    for name in "abc":
        stream = create_stream(Plant.objects.create(name=name), name, ["mass"])
        site.send(film(1).image, stream=stream)
    drain()
    assert queries() == few


def test_a_stream_can_take_its_curve_from_a_particle_model(site):
    stones = []
    for seed in range(60):
        stone = single(seed)
        features = [particles.measure(stone.image, Setup(0.6))]
        name = str(seed)
        stones.append(Example(name, name, features, stone.mass_g, None, stone.retained_on_mm))
    file = modelfile.dumps(PARTICLES, [particles.fit(stones, Method())])
    frame = site.send(rubble(1).image, stream=site.crusher)
    drain()
    browser = site.browser()
    url = f"/streams/{site.crusher.pk}/setup/"
    assert "no Beltlab model" in browser.post(url, {"model": ContentFile(b"text", "m")}).text
    browser.post(url, {"mm_per_px": "0.6", "model": ContentFile(file, "m"), "whole_past": "on"})
    drain()
    before, after = (estimate.answer.value for estimate in frame.estimates.order_by("pk"))
    assert after != before
    assert after == pytest.approx(before, abs=20)
    assert "Files in use: particle model" in browser.get(url).text


def test_shifts_that_are_sent_back_unchanged_stay_and_an_emptied_one_goes(site):
    browser = site.browser()
    url = f"/plants/{site.plant.pk}/settings/"
    plant = {"name": site.plant.name, "time_zone": "UTC"}
    early = {"0-name": "Early", "0-starts": "06:00", "0-ends": "14:00"}
    late = {"4-name": "Late", "4-starts": "14:00", "4-ends": "22:00"}
    browser.post(url, plant | early | late)
    page = browser.get(url).text
    assert 'name="1-name" value="Late"' in page
    assert 'aria-label="Shift 5"' in page
    assert 'name="5-name"' not in page
    assert "required" in browser.post(url, plant | {"2-name": "Half"}).text
    assert site.plant.shifts.count() == 2
    browser.post(url, plant | early)
    assert site.plant.shifts.get().name == "Early"


def test_the_pages_say_at_what_age_frames_are_really_thinned(site):
    owner = site.browser()
    url = f"/streams/{site.belt.pk}/"
    assert "nothing is deleted" in owner.get(f"{url}setup/").text
    Stream.objects.update(turnaround_days=45)
    owner.post(f"{url}thinning/", {"after_days": 30, "confirmed": "yes"})
    for browser, path in ((owner, "thinning/"), (site.browser(Role.MANAGER), "setup/")):
        page = browser.get(url + path).text
        assert "Frames older than 45 days are thinned." in page
        assert "nothing is deleted" not in page
