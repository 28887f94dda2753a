import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from beltlab.accounts.first_visit import welcome_key
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Plant, User
from beltlab.frames.models import Frame
from beltlab.quality.models import Comparison
from beltlab.streams.setups import create_stream
from estimators.files import modelfile
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.particles import estimator as particles
from estimators.particles.kind import PARTICLES
from tests.pictures import encoded, film, rubble, single
from tests.plants import drain

OWNER = {"organisation": "ours", "email": "A@example.org", "password": "a long enough phrase"}


def test_the_first_visitor_becomes_the_owner_of_what_was_provisioned_and_the_second_not(
    client, site
):
    assert client.get("/").url == "/welcome/"
    assert "ours works" in client.post("/welcome/", OWNER, follow=True).text
    client.logout()
    client.post("/welcome/", OWNER | {"email": "b@example.org"})
    assert User.objects.get().email == "a@example.org"


def test_on_a_network_the_first_visit_needs_the_printed_key(client, db, settings):
    settings.LOCAL_ONLY = False
    assert client.post("/welcome/", OWNER).status_code == 403
    assert client.post(f"/welcome/?key={welcome_key()}", OWNER).url == "/plants/new/"


def test_guessing_passwords_is_slowed_down(client, site):
    password = set_password(add_member("a@example.org", "viewer")[0])
    assert client.post("/sign-in/", {"login": "A@example.org", "password": password}).url == "/"
    client.logout()
    for guess in [*"abcdef", password]:
        answer = client.post("/sign-in/", {"login": "a@example.org", "password": guess})
    assert "Too many failed" in answer.text


def test_of_several_photos_the_good_ones_are_taken_once_and_the_bad_one_named(site):
    files = {"a.png": encoded(film(1).image), "b.png": encoded(film(2).image), "c.png": b"text"}
    browser = site.browser()
    for _ in range(2):
        photos = [ContentFile(data, name) for name, data in files.items()]
        page = browser.post(f"/streams/{site.belt.pk}/", {"photos": photos}, follow=True).text
    assert "c.png was not taken" in page and "not added again: 2 of 3" in page
    assert Frame.objects.count() == 2


def test_a_scale_may_be_typed_with_a_comma_and_a_bad_region_says_why(site):
    browser, url = site.browser(), f"/streams/{site.crusher.pk}/setup/"
    assert "Give X,Y,W,H" in browser.post(url, {"roi": "1,2"}).text
    browser.post(url, {"mm_per_px": "0,39", "roi": "1, 2, 30, 40", "sieves_mm": "8,5.6"})
    setup = site.crusher.setups.latest("pk")
    assert (setup.mm_per_px, setup.roi, setup.sieves_mm) == (0.39, [1, 2, 30, 40], [5.6, 8])
    assert 'value="1,2,30,40"' in browser.get(url).text


def test_a_lab_files_problems_are_listed(site):
    body = {"plant": site.plant.pk}
    file = ContentFile(b"sample,mass_g\nA,x\n", "a.csv")
    page = site.browser().post("/lab/", body | {"file": file}, follow=True).text
    assert "Nothing is imported" in page and "Row 2, column mass_g" in page


def test_users_text_stays_text_and_simulated_data_is_always_labelled(site):
    mark = "</script><b>"
    Plant.objects.update(name=mark)
    site.organisation.simulated = True
    site.organisation.save()
    site.weigh(range(12))
    frame = site.send(film(50).image, mark)
    source = site.lab(f"sample,mass_g\n{mark},10\n", lab=mark)
    site.train()
    browser, compared = site.browser(), Comparison.objects.get(sample__code=mark)
    for url in (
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
        *(f"/samples/{compared.sample_id}/{part}" for part in ("", "match/", "label/")),
        f"/plants/{site.plant.pk}/enter/scale/",
    ):
        page = browser.get(url).text
        assert "&lt;/script&gt;&lt;b&gt;" in page and mark not in page, url
        assert "Simulated data" in page, url


def test_the_overview_counts_the_samples_still_needed(site):
    site.weigh(range(4))
    drain()
    assert "Not yet calibrated: 4 of 10 samples" in site.browser().get("/").text


@pytest.mark.parametrize(
    "url",
    [
        "/",
        "/against-lab/",
        "/admin/streams/",
        "/admin/models/",
        "/plants/{}/?since=2026-03-01&until=2026-03-30",
    ],
)
def test_more_plants_and_samples_need_no_more_queries(site, url):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert browser.get(url.format(site.plant.pk)).status_code == 200
        return len(captured)

    browser = site.browser()
    site.weigh(range(12))
    site.train()
    few = queries()
    site.weigh(range(12, 20))
    site.train()
    for name in "abc":
        site.send(
            film(1).image, stream=create_stream(Plant.objects.create(name=name), name, ["mass"])
        )
    drain()
    assert queries() == few


def test_a_stream_can_take_its_curve_from_a_particle_model(site):
    stones = [
        Example(
            str(n),
            str(n),
            [particles.measure(s.image, Setup(0.6))],
            s.mass_g,
            None,
            s.retained_on_mm,
        )
        for n, s in enumerate(map(single, range(60)))
    ]
    file = modelfile.dumps(PARTICLES, [particles.fit(stones, Method())])
    frame = site.send(rubble(1).image, stream=site.crusher)
    drain()
    browser, url = site.browser(), f"/streams/{site.crusher.pk}/setup/"
    assert "no Beltlab model" in browser.post(url, {"model": ContentFile(b"text", "m")}).text
    browser.post(url, {"mm_per_px": "0.6", "model": ContentFile(file, "m"), "whole_past": "on"})
    drain()
    before, after = (estimate.answer.value for estimate in frame.estimates.order_by("pk"))
    assert before != after == pytest.approx(before, abs=20)
    assert "Files in use: particle model" in browser.get(url).text
