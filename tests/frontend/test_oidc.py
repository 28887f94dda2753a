"""Signing in through an OIDC provider."""

import time

import httpx
import pytest
from django.test import Client

from beltlab.accounts.models import Invitation, Membership, User
from tests.accounts import (
    EMAIL,
    add_lab_user,
    identity_settings,
    is_signed_in,
    sign_in,
    with_two_factor,
)
from tests.organisation_pages import PASSWORD, invite, log, shown_once
from tests.receivers import Provider, free_port, http_server, totp


@pytest.fixture
def user(site):
    return add_lab_user()


@pytest.fixture
def provider(settings, monkeypatch):
    """A function that signs in through a mock provider, and gives the browser and its page."""
    with http_server(Provider) as server:
        client = {"OIDC_CLIENT_ID": "beltlab", "OIDC_CLIENT_SECRET": "hush"}
        configured = identity_settings(
            monkeypatch, OIDC_ISSUER=server.url, OIDC_NAME="Works ID", **client
        )
        settings.SOCIALACCOUNT_PROVIDERS = configured["SOCIALACCOUNT_PROVIDERS"]
        settings.OIDC_NAME = configured["OIDC_NAME"]
        monkeypatch.setenv("no_proxy", "*")

        def through(email=EMAIL, verified=True, browser=None, start="/sign-in/oidc/", **answers):
            usual = {"sub": "1", "email": email, "email_verified": verified}
            server.claims = answers.get("id_token", usual)
            server.user_info = answers.get("user_info")
            browser = browser or Client()
            back = httpx.get(browser.get(start).url, trust_env=False).headers["Location"]
            return browser, browser.get(back, follow=True).text

        yield through


def test_oidc_lets_a_member_in_and_nobody_unverified_or_uninvited(user, provider):
    assert "Continue with Works ID" in Client().get("/sign-in/").text
    assert "ours works" in provider(EMAIL.upper())[1]
    assert "Signed in through OIDC" in log()
    assert is_signed_in(sign_in())
    for email, verified, why in ((EMAIL, False, "not verified"), ("x@y.org", True, "not been inv")):
        browser, page = provider(email, verified)
        assert why in page
        assert not is_signed_in(browser)
    assert User.objects.count() == 1


def test_entra_id_vouches_only_in_its_id_token_and_only_for_the_address_there(user, provider):
    def signs_in(user_info=None, **claims):
        user_info = {"sub": "1", "email": EMAIL, **(user_info or {})}
        browser, _page = provider(id_token={"sub": "1", **claims}, user_info=user_info)
        return is_signed_in(browser)

    assert signs_in(email=EMAIL, xms_edov=True)
    assert signs_in(email=EMAIL, xms_edov="1")
    for unproved in (False, "false", "0", None):
        assert not signs_in(email=EMAIL, xms_edov=unproved)
    assert not signs_in(email=EMAIL, preferred_username=EMAIL)
    assert not signs_in(xms_edov=True)
    assert not signs_in(email="stranger@example.org", xms_edov=True)
    assert not signs_in({"xms_edov": True}, email=EMAIL)
    assert not signs_in({"email_verified": False}, email=EMAIL, xms_edov=True)


def test_oidc_still_asks_for_the_second_factor(user, provider):
    secret = with_two_factor(user)
    browser = provider()[0]
    assert not is_signed_in(browser)
    browser.post("/two-factor/authenticate/", {"code": totp(secret)})
    assert is_signed_in(browser)


def test_an_invited_person_joins_through_oidc_and_confirms_by_it(site, provider, monkeypatch):
    invite(site.browser(), EMAIL)
    browser, page = provider()
    assert "Join ours" in page
    assert not Membership.objects.filter(user__email=EMAIL).exists()
    accepted = {"invitation": Invitation.objects.get().pk}
    assert site.browser().post("/account/accept/", accepted).status_code == 404
    assert "ours works" in browser.post("/account/accept/", accepted, follow=True).text
    assert browser.get("/two-factor/totp/activate/").status_code == 200
    assert "Set Password" in browser.get("/password/", follow=True).text
    # Ten minutes later, the sign-in is too old for a change to two-factor.
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 600)
    monkeypatch.setattr("jwt.api_jwt.PyJWT._validate_exp", lambda *arguments: None)
    again = browser.get("/two-factor/totp/activate/").url
    assert "Authenticator secret" in provider(browser=browser, start=again)[1]


def test_whoever_took_an_address_by_hand_loses_it_to_its_owner(site, outsider, provider):
    squatter = Client()
    squatter.post(shown_once(invite(outsider.browser(), EMAIL)), PASSWORD)
    invite(site.browser(), EMAIL)
    accepted = {"invitation": Invitation.objects.get().pk}
    assert "ours" not in squatter.get("/account/").text.replace("Yours", "")
    assert squatter.post("/account/accept/", accepted).status_code == 404
    assert is_signed_in(provider()[0])
    assert not is_signed_in(squatter)
    assert not is_signed_in(sign_in())


def test_a_provider_that_is_down_unset_or_not_asked_lets_nobody_in(user, provider, settings):
    assert "did not finish" in Client().get("/sign-in/oidc/callback/?code=x", follow=True).text
    app = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]
    app["settings"]["server_url"] = f"http://127.0.0.1:{free_port()}"
    assert "does not answer" in Client().get("/sign-in/oidc/", follow=True).text
    settings.SOCIALACCOUNT_PROVIDERS = {}
    assert Client().get("/sign-in/oidc/").status_code == 404
