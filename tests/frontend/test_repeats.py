"""A form that is sent twice acts once, and one from an older tab undoes nothing."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from unittest.mock import patch

import pytest
from django.conf import settings
from django.core.cache import cache
from django.db import connection
from django.test import Client

from beltlab.accounts.models import Invitation, Membership, Plant, Role, Token
from beltlab.lab.models import LabResult
from beltlab.streams.models import Stream
from frontend import repeats
from tests.frontend.test_typed_results import SCALE
from tests.reporting import product_of

committing = pytest.mark.django_db(transaction=True)
TOKENS = "/organisation/tokens/"
STALE = "has changed after you opened the page"


def hidden_fields(browser, address):
    """Open a page, and give the first of its hidden fields of each name."""
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', browser.get(address).text)
    return dict(reversed(found))


def token_form(browser):
    return hidden_fields(browser, TOKENS) | {"name": "LIMS", "role": "viewer"}


@committing
def test_a_reload_shows_the_same_token_and_makes_no_second(site):
    browser = site.browser()
    form = token_form(browser)
    first = browser.post(TOKENS, form)
    assert browser.post(TOKENS, form).text == first.text
    assert Token.objects.count() == 1

    browser.post(TOKENS, token_form(browser))
    assert Token.objects.count() == 2


@committing
def test_the_kept_answer_is_of_no_use_to_anyone_else(site):
    browser = site.browser()
    form = token_form(browser)
    with patch.object(repeats, "cache", wraps=cache) as watched:
        page = browser.post(TOKENS, form).text
    secret = re.search(r'id="secret"[^>]*>([^<]+)<', page)[1]
    assert watched.set.called
    assert secret not in repr(watched.set.call_args)
    del browser.cookies[settings.SESSION_COOKIE_NAME]
    assert browser.post(TOKENS, form).url.startswith("/sign-in/")


@committing
def test_a_double_click_acts_once(site):
    browser = site.browser()
    form = hidden_fields(browser, "/organisation/") | {"email": "new@example.org", "role": "lab"}

    def click(_):
        twin = Client()
        twin.cookies = deepcopy(browser.cookies)
        try:
            return twin.post("/organisation/", form).text
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(click, range(2))
    assert "/join/" in first
    assert first == second
    assert Invitation.objects.count() == 1


@committing
def test_a_double_click_on_join_signs_in(site):
    invited = site.browser().post("/organisation/", {"email": "new@example.org", "role": "lab"})
    link = re.search(r"/join/[\w-]+/", invited.text)[0]
    newcomer = Client()
    form = hidden_fields(newcomer, link) | {"password": "a long new password"}
    cookies_before = deepcopy(newcomer.cookies)
    newcomer.post(link, form)
    newcomer.cookies = cookies_before  # The browser never saw the first answer.
    assert newcomer.post(link, form, follow=True).request["PATH_INFO"] == "/"
    assert Membership.objects.filter(user__email="new@example.org").count() == 1


@committing
def test_a_later_repeat_says_so_and_a_refused_form_can_be_sent_again(site, monkeypatch):
    monkeypatch.setattr(repeats, "DOUBLE_CLICK_WITHIN_S", -1)
    browser = site.browser()
    form = hidden_fields(browser, "/plants/new/") | {"name": site.plant.name, "time_zone": "UTC"}
    assert "of this name already" in browser.post("/plants/new/", form).text
    Plant.objects.update(name="Renamed")
    assert "sent before" not in browser.post("/plants/new/", form, follow=True).text
    assert "sent before" in browser.post("/plants/new/", form, follow=True).text
    assert Plant.objects.count() == 2


@committing
def test_a_preview_just_after_saving_is_no_repeat(site):
    site.lab("sample,mass_g\nA,10")
    browser = site.browser()
    address = f"/lab/results/{LabResult.objects.get().pk}/correct/"
    form = hidden_fields(browser, address) | SCALE | {"reason": "Misread."}
    assert browser.post(address, form).status_code == 302
    assert browser.post(address, form, headers={"HX-Request": "true"}).status_code == 200


def test_an_older_tab_does_not_undo_a_newer_scale(site):
    browser = site.browser()
    address = f"/streams/{site.crusher.pk}/setup/"
    older_tab = hidden_fields(browser, address) | {"mm_per_px": "0.6", "camera_name": "New lens"}
    browser.post(address, hidden_fields(browser, address) | {"mm_per_px": "0.4"})
    assert STALE in browser.post(address, older_tab, follow=True).text
    assert Stream.objects.get(pk=site.crusher.pk).current_setup.mm_per_px == 0.4

    fresh_tab = hidden_fields(browser, address) | {"mm_per_px": "0.5"}
    assert STALE not in browser.post(address, fresh_tab, follow=True).text
    assert Stream.objects.get(pk=site.crusher.pk).current_setup.mm_per_px == 0.5


def test_each_form_that_edits_something_notices_a_change(site):
    browser = site.browser()
    site.browser(Role.LAB)
    member = Membership.objects.get(role=Role.LAB)
    product = product_of([4, 2, 25], quantity="psd").product
    shift = {"0-name": "Early", "0-starts": "06:00", "0-ends": "14:00"}
    changes = {
        f"/plants/{site.plant.pk}/settings/": {"name": "P", "time_zone": "UTC"} | shift,
        f"/products/{product.pk}/": {"0-sieve_mm": "8", "0-low_pct": "5"},
        f"/organisation/members/{member.pk}/": {"role": "viewer"},
    }
    for address, change in changes.items():
        tab = hidden_fields(browser, address) | change
        del tab["csrfmiddlewaretoken"]  # Or else the second would be a repeat.
        assert STALE not in browser.post(address, tab, follow=True).text
        assert STALE in browser.post(address, tab, follow=True).text
