"""Lost passwords, two-factor sign-in and OIDC."""

import runpy
import time
from argparse import Namespace
from importlib.util import find_spec

import httpx
import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client

from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import AuditEntry, Invitation, Membership, Role, User
from beltlab.cli import admin
from estimators.errors import BadInput
from tests.frontend.test_people import PASSWORD, invite, log, shown_once
from tests.receivers import PUBLIC_URL, Provider, free_port, http_server, mail_server, totp

EMAIL, NEW = "someone@example.org", "quite another phrase"


@pytest.fixture
def user(site):
    user = add_member(EMAIL, Role.LAB)[0]
    set_password(user, PASSWORD["password"])
    return user


def sign_in(password=PASSWORD["password"], email=EMAIL):
    (browser := Client()).post("/sign-in/", {"login": email, "password": password})
    return browser


def is_in(browser):
    return browser.get("/account/").status_code == 200


def reset(link):
    browser = Client()
    if (opened := browser.get(link)).status_code != 302:
        return None
    assert browser.post(opened.url, {"password1": NEW, "password2": NEW}, follow=True).text
    return browser


def reset_link(owner, user):
    pk = Membership.objects.get(user=user).pk
    return owner.post(f"/organisation/members/{pk}/reset-link/", follow=True)


def with_two_factor(user):
    TOTP.activate(user, secret := generate_totp_secret())
    return secret


def identity(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"BELTLAB_{name}", value)
    return runpy.run_path(find_spec("beltlab.identity").origin)


@pytest.fixture
def provider(settings, monkeypatch):
    with http_server(Provider) as server:
        client = {"OIDC_CLIENT_ID": "beltlab", "OIDC_CLIENT_SECRET": "hush"}
        found = identity(monkeypatch, OIDC_ISSUER=server.url, OIDC_NAME="Works ID", **client)
        settings.SOCIALACCOUNT_PROVIDERS = found["SOCIALACCOUNT_PROVIDERS"]
        settings.OIDC_NAME = found["OIDC_NAME"]
        monkeypatch.setenv("no_proxy", "*")

        def through(email=EMAIL, verified=True, browser=None, start="/sign-in/oidc/"):
            server.claims = {"sub": "1", "email": email, "email_verified": verified}
            browser = browser or Client()
            back = httpx.get(browser.get(start).url, trust_env=False).headers["Location"]
            return browser, browser.get(back, follow=True).text

        yield through


def test_a_mailed_reset_works_once_ends_sessions_and_tells_strangers_nothing(user, settings):
    earlier, settings.ALLOWED_HOSTS = sign_in(), ["*"]
    with mail_server(settings) as inbox:
        answers = [
            Client().post("/password/reset/", {"email": email}, headers={"Host": "forged.example"})
            for email in ("nobody@example.org", EMAIL)
        ]
    assert answers[0].url == answers[1].url and len(inbox) == 1
    assert inbox.link().startswith(f"{PUBLIC_URL}/password/reset/key/")
    assert not is_in(reset(inbox.link())) and not reset(inbox.link())
    assert is_in(sign_in(NEW)) and not is_in(earlier) and User.objects.get(email=EMAIL).verified
    assert "through a reset link" in log()


def test_without_mail_an_owner_passes_a_reset_link_on(site, user):
    assert "No mail server" in Client().post("/password/reset/", {"email": EMAIL}).text
    assert reset(shown_once(reset_link(site.browser(), user))) and is_in(sign_in(NEW))
    assert not User.objects.get(email=EMAIL).verified


def test_an_owners_reset_link_never_opens_another_organisation(site, outsider, user):
    kept = shown_once(reset_link(site.browser(), user))
    with outsider.scope():
        add_member(EMAIL, Role.VIEWER)
    assert not reset(kept)
    refused = reset_link(site.browser(), user).text
    assert "beltlab reset-password" in refused and "/key/" not in refused


def test_an_owners_reset_link_needs_all_plants_and_no_mail_server(site, user, settings):
    Membership.objects.update(plant=site.plant)
    assert reset_link(site.browser(plant=site.plant), user).status_code == 403
    kept = shown_once(reset_link(site.browser(), user))
    with mail_server(settings):
        assert not reset(kept) and "/key/" not in reset_link(site.browser(), user).text


def test_two_factor_holds_after_a_reset_and_before_joining(site, outsider, user):
    secret = with_two_factor(user)
    assert not is_in(reset(shown_once(reset_link(site.browser(), user))))
    link, browser = shown_once(invite(outsider.browser(), EMAIL)), sign_in(NEW)
    browser.post(link, PASSWORD)
    assert not is_in(browser) and Membership.across_tenants.filter(user=user).count() == 1
    browser = sign_in(NEW)
    browser.post("/two-factor/authenticate/", {"code": totp(secret)})
    assert "other works" in browser.post(link, follow=True).text


def test_a_recovery_code_works_once(user):
    with_two_factor(user)
    code = RecoveryCodes.activate(user).get_unused_codes()[0]
    browsers = [sign_in(), sign_in()]
    for browser in browsers:
        browser.post("/two-factor/authenticate/", {"code": code})
    assert list(map(is_in, browsers)) == [True, False]
    assert "Used a recovery code" in log() and "wrong two-factor code" in log()


def test_guessing_is_slowed_down_and_logged_for_the_persons_organisations_only(user):
    secret, other = with_two_factor(user), add_member("b@example.org", Role.LAB)[0]
    browser = sign_in()
    for code in [*["x"] * 6, totp(secret)]:
        browser.post("/two-factor/authenticate/", {"code": code})
    assert not is_in(browser)
    password = set_password(other)
    assert not any(is_in(sign_in(guess, other.email)) for guess in [*"abcdef", password])
    assert "b@example.org: A wrong password came from 127.0.0.1." in log()
    assert AuditEntry.across_tenants.count() == AuditEntry.objects.count()


def test_the_operator_turns_two_factor_off_only_when_asked(user, capsys, monkeypatch):
    monkeypatch.setattr(admin, "open_database", lambda: None)
    with_two_factor(user)
    for off in (False, True):
        admin.reset_password(Namespace(email=EMAIL, two_factor_off=off))
        assert is_in(sign_in(capsys.readouterr().out.split()[-1])) == off


def test_oidc_lets_a_member_in_and_nobody_unverified_or_uninvited(user, provider):
    assert "Continue with Works ID" in Client().get("/sign-in/").text
    assert "ours works" in provider(EMAIL.upper())[1] and "Signed in through OIDC" in log()
    assert is_in(sign_in())
    for email, verified, why in ((EMAIL, False, "not verified"), ("x@y.org", True, "not been inv")):
        browser, page = provider(email, verified)
        assert why in page and not is_in(browser)
    assert User.objects.count() == 1


def test_oidc_still_asks_for_the_second_factor(user, provider):
    secret, browser = with_two_factor(user), provider()[0]
    assert not is_in(browser)
    browser.post("/two-factor/authenticate/", {"code": totp(secret)})
    assert is_in(browser)


def test_an_invited_person_joins_through_oidc_and_confirms_by_it(site, provider, monkeypatch):
    invite(site.browser(), EMAIL)
    browser, page = provider()
    assert "Join ours" in page and not Membership.objects.filter(user__email=EMAIL).exists()
    accepted = {"invitation": Invitation.objects.get().pk}
    assert site.browser().post("/account/accept/", accepted).status_code == 404
    assert "ours works" in browser.post("/account/accept/", accepted, follow=True).text
    assert browser.get("/two-factor/totp/activate/").status_code == 200
    assert "Set Password" in browser.get("/password/", follow=True).text
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 600)
    monkeypatch.setattr("jwt.api_jwt.PyJWT._validate_exp", lambda *arguments: None)
    again = browser.get("/two-factor/totp/activate/").url
    assert "Authenticator secret" in provider(browser=browser, start=again)[1]


def test_whoever_took_an_address_by_hand_loses_it_to_its_owner(site, outsider, provider):
    (squatter := Client()).post(shown_once(invite(outsider.browser(), EMAIL)), PASSWORD)
    invite(site.browser(), EMAIL)
    accepted = {"invitation": Invitation.objects.get().pk}
    assert "ours" not in squatter.get("/account/").text.replace("Yours", "")
    assert squatter.post("/account/accept/", accepted).status_code == 404
    assert is_in(provider()[0]) and not is_in(squatter) and not is_in(sign_in())


def test_a_provider_that_is_down_unset_or_not_asked_lets_nobody_in(user, provider, settings):
    assert "did not finish" in Client().get("/sign-in/oidc/callback/?code=x", follow=True).text
    app = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]
    app["settings"]["server_url"] = f"http://127.0.0.1:{free_port()}"
    assert "does not answer" in Client().get("/sign-in/oidc/", follow=True).text
    settings.SOCIALACCOUNT_PROVIDERS = {}
    assert Client().get("/sign-in/oidc/").status_code == 404


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://mail.example", (25, False, False, "")),
        ("smtp+tls://a%40b:p%2Fw@mail.example", (587, True, False, "p/w")),
        ("smtp+ssl://mail.example:2465", (2465, False, True, "")),
    ],
)
def test_the_mail_address_becomes_djangos_settings(monkeypatch, url, expected):
    found = identity(monkeypatch, MAIL_URL=url, MAIL_FROM="Beltlab <b@example.org>")
    names = ("PORT", "USE_TLS", "USE_SSL", "HOST_PASSWORD")
    assert tuple(found[f"EMAIL_{name}"] for name in names) == expected and found["MAIL_IS_SET"]


@pytest.mark.parametrize(
    "variables",
    [
        {"MAIL_URL": "imap://a:hush@mail.example", "MAIL_FROM": "b@example.org"},
        {"MAIL_URL": "smtp://a:hush/@mail.example", "MAIL_FROM": "b@example.org"},
        {"MAIL_URL": "smtp://mail.example"},
        {"OIDC_ISSUER": "https://id.example"},
        {"OIDC_ISSUER": "http://id.example", "OIDC_CLIENT_ID": "a", "OIDC_CLIENT_SECRET": "hush"},
    ],
)
def test_a_wrong_setting_is_named_without_its_value(monkeypatch, variables):
    with pytest.raises(BadInput, match="BELTLAB_") as error:
        identity(monkeypatch, **variables)
    assert "hush" not in str(error.value)
