"""Every address that names an object, tried by its owner and by those who must not reach it."""

import re

import pytest
from django.test import Client
from django.urls import get_resolver

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Plant, Role
from beltlab.lab.models import LabDraft, LabResult
from beltlab.quality.models import Comparison
from beltlab.streams.setups import add_quantity
from tests.pictures import rubble

POSTS = (
    "train/",
    "token/",
    "make-live/",
    "enter/",
    "/frames/$",
    "/training-runs/$",
    "lab-imports/",
    "undo/",
    "trial/",
    "picture/",
    "retention/",
    "features/",
    "heartbeat/",
    "forget/",
    "take-sample/",
    "retraction/",
    "/samples/$",
)


def routes(patterns, prefix=""):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def test_an_object_answers_its_owner_and_nobody_else(site, outsider):
    site.weigh(range(12))
    frame = site.send(rubble(1).image, stream=site.crusher)
    run = site.train()
    add_quantity(site.belt, "copper")
    ids = {
        "plants": site.plant.pk,
        "streams": site.belt.pk,
        "frames": frame.pk,
        "models": run.version_id,
        "training-runs": run.pk,
        "imports": site.plant.lab_imports.get().pk,
        "setups": site.belt.current_setup.pk,
        "drafts": LabDraft.objects.create(plant=site.plant, data=b"").pk,
        "profiles": site.plant.lab_profiles.get().pk,
        "samples": site.plant.samples.first().pk,
        **dict.fromkeys(("results", "lab-results"), LabResult.objects.first().pk),
        "against-lab": Comparison.objects.first().pk,
    }
    elsewhere = Plant.objects.create(name="Elsewhere")
    clients = {
        "owner": (site.browser(), site.api()),
        "other plant": (site.browser(plant=elsewhere), site.api(plant=elsewhere)),
        "other tenant": (outsider.browser(), outsider.api()),
        "stranger": (Client(), Client()),
    }
    named = [r for r in routes(get_resolver().url_patterns) if "<" in r and "enter/" not in r]
    assert len(named) > 15
    for route in named:
        kind = re.search(r"([\w-]+)/<int:pk>", route)[1]
        url = "/" + route.replace("<int:pk>", str(ids[kind])).replace(
            "<slug:quantity>", "mass"
        ).replace("<slug:kind>", "scale")
        method, api = (
            "post" if any(re.search(part, route) for part in POSTS) else "get",
            "api/" in route,
        )
        # The owner comes last, so that a 404 cannot mean that the object has been deleted.
        answers = {who: getattr(clients[who][api], method)(url) for who in reversed(clients)}
        assert answers["owner"].status_code in (200, 201, 302, 400, 415), route
        assert "sign-in" not in answers["owner"].get("Location", ""), route
        assert answers["other plant"].status_code == 404, route
        assert answers["other tenant"].status_code == 404, route
        stranger = answers["stranger"]
        assert stranger.status_code == 401 if api else "sign-in" in stranger["Location"], route

    for who in ("other plant", "other tenant"):
        browser, api = clients[who]
        for url in ("/", "/against-lab/", "/against-lab/?quantity=mass", "/lab/", "/samples/"):
            assert "ours works" in clients["owner"][0].get(url).text
            assert "ours works" not in browser.get(url).text
        for name in ("estimates", "comparisons"):
            assert clients["owner"][1].get(f"/api/v1/{name}/").json()["results"]
            assert api.get(f"/api/v1/{name}/").json()["results"] == []
            assert api.get(f"/api/v1/{name}/?stream={site.belt.pk}").status_code == 404
            assert api.get(f"/api/v1/{name}/?plant={site.plant.pk}").status_code == 404
        assert browser.get(f"/against-lab/?plant={site.plant.pk}").status_code == 404


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        (Role.OWNER, {"read", "frames", "lab", "train"}),
        (Role.MANAGER, {"read", "frames", "lab"}),
        (Role.LAB, {"read", "frames", "lab"}),
        (Role.DATA_SCIENTIST, {"read", "frames", "train"}),
        (Role.VIEWER, {"read"}),
        (Role.DEVICE, {"frames"}),
    ],
)
def test_what_each_role_may_do(site, role, allowed):
    api = site.api(role, site.plant)
    answers = {
        "read": api.get(f"/api/v1/estimates/?stream={site.belt.pk}"),
        "frames": api.post(f"/api/v1/streams/{site.belt.pk}/frames/"),
        "lab": api.post(f"/api/v1/plants/{site.plant.pk}/lab-imports/"),
        "train": api.post(f"/api/v1/streams/{site.belt.pk}/training-runs/"),
    }
    assert {name for name, answer in answers.items() if answer.status_code != 403} == allowed


def test_a_viewer_cannot_post_to_the_pages(site):
    viewer = site.browser(Role.VIEWER)
    for url in (f"/streams/{site.belt.pk}/", f"/streams/{site.belt.pk}/setup/", "/plants/new/"):
        assert viewer.post(url).status_code == 403


def test_the_api_takes_no_cookies_and_no_made_up_token(site):
    assert site.browser().get("/api/v1/plants/").status_code == 401
    assert Client().get("/api/v1/plants/", headers={"Authorization": "Bearer x"}).status_code == 401


def test_only_ones_own_organisations_can_be_entered(site, outsider):
    browser, url = site.browser(), f"/organisations/{outsider.organisation.pk}/enter/"
    assert browser.post(url).status_code == 404
    with outsider.scope():
        add_member("ownerNone@ours.example", Role.VIEWER)
    page = browser.post(url, follow=True).text
    assert "other works" in page and "ours works" not in page and "Add a plant" not in page
