"""Tokens, organisations, and the guards on every request."""

from django.core.cache import caches
from django.test import Client

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Role
from beltlab.runtime import rates


def test_pages_may_load_and_run_only_the_servers_own_files(site):
    browser = site.browser()
    policy = browser.get("/")["Content-Security-Policy"]
    assert "script-src 'self'" in policy
    assert "unsafe" not in policy
    assert "frame-ancestors 'none'" in policy
    assert browser.get("/admin/streams/")["Content-Security-Policy"] == policy


def test_one_sender_is_held_to_a_rate_of_uploads_and_the_others_are_not(site, monkeypatch):
    caches["rates"].clear()
    monkeypatch.setattr(rates, "FRAMES_A_MINUTE", 2)
    monkeypatch.setattr(rates, "time", lambda: 45.0)
    url = f"/api/v1/streams/{site.belt.pk}/frames/"
    hasty = site.api()
    answers = [hasty.post(url) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [400, 400, 429]
    assert answers[-1]["Retry-After"] == "15"
    assert site.api().post(url).status_code == 400


def test_the_api_takes_no_cookies_and_no_made_up_token(site):
    assert site.browser().get("/api/v1/plants/").status_code == 401
    assert Client().get("/api/v1/plants/", headers={"Authorization": "Bearer x"}).status_code == 401


def test_only_ones_own_organisations_can_be_entered(site, outsider):
    browser = site.browser()
    url = f"/organisations/{outsider.organisation.pk}/enter/"
    assert browser.post(url).status_code == 404
    with outsider.scope():
        add_member("ownerNone@ours.example", Role.VIEWER)
    page = browser.post(url, follow=True).text
    assert "other works" in page
    assert "ours works" not in page
    assert "Add a plant" not in page
