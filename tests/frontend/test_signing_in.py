"""Guessed and lost passwords, and two-factor sign-in."""

from argparse import Namespace

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from django.test import Client

from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import AuditEntry, Membership, Role, User
from beltlab.cli import admin
from tests.accounts import EMAIL, add_lab_user, is_signed_in, sign_in, with_two_factor
from tests.organisation_pages import PASSWORD, invite, log, shown_once
from tests.receivers import PUBLIC_URL, mail_server, totp

NEW_PASSWORD = "quite another phrase"
WRONG_PASSWORDS = ["a", "b", "c", "d", "e", "f"]


@pytest.fixture
def user(site):
    return add_lab_user()


def reset_password_at(link):
    """Choose a new password through a link. Give the browser, or None if the link is refused."""
    browser = Client()
    opened = browser.get(link)
    if opened.status_code != 302:
        return None
    assert browser.post(
        opened.url, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}, follow=True
    ).text
    return browser


def reset_link(owner, user):
    pk = Membership.objects.get(user=user).pk
    return owner.post(f"/organisation/members/{pk}/reset-link/", follow=True)


def test_guessing_passwords_is_slowed_down(client, site):
    user, _ = add_member("a@example.org", "viewer")
    password = set_password(user)
    assert client.post("/sign-in/", {"login": "A@example.org", "password": password}).url == "/"
    client.logout()
    for guess in [*WRONG_PASSWORDS, password]:
        answer = client.post("/sign-in/", {"login": "a@example.org", "password": guess})
    assert "Too many failed" in answer.text


def test_a_mailed_reset_works_once_ends_sessions_and_tells_strangers_nothing(user, settings):
    earlier = sign_in()
    settings.ALLOWED_HOSTS = ["*"]
    with mail_server(settings) as inbox:
        answers = [
            Client().post("/password/reset/", {"email": email}, headers={"Host": "forged.example"})
            for email in ("nobody@example.org", EMAIL)
        ]
    assert answers[0].url == answers[1].url
    assert len(inbox) == 1
    assert inbox.link().startswith(f"{PUBLIC_URL}/password/reset/key/")
    assert not is_signed_in(reset_password_at(inbox.link()))
    assert not reset_password_at(inbox.link())
    ended = Client().get(inbox.link().removeprefix(PUBLIC_URL), follow=True).text
    assert "This link no longer works" in ended
    assert "Token" not in ended
    assert is_signed_in(sign_in(NEW_PASSWORD))
    assert not is_signed_in(earlier)
    assert User.objects.get(email=EMAIL).verified
    assert "through a reset link" in log()


def test_without_mail_an_owner_passes_a_reset_link_on(site, user):
    assert "No mail server" in Client().post("/password/reset/", {"email": EMAIL}).text
    assert reset_password_at(shown_once(reset_link(site.browser(), user)))
    assert is_signed_in(sign_in(NEW_PASSWORD))
    assert not User.objects.get(email=EMAIL).verified


def test_an_owners_reset_link_never_opens_another_organisation(site, outsider, user):
    kept = shown_once(reset_link(site.browser(), user))
    with outsider.scope():
        add_member(EMAIL, Role.VIEWER)
    assert not reset_password_at(kept)
    refused = reset_link(site.browser(), user).text
    assert "beltlab reset-password" in refused
    assert "/key/" not in refused


def test_an_owners_reset_link_needs_all_plants_and_no_mail_server(site, user, settings):
    Membership.objects.update(plant=site.plant)
    assert reset_link(site.browser(plant=site.plant), user).status_code == 403
    kept = shown_once(reset_link(site.browser(), user))
    with mail_server(settings):
        assert not reset_password_at(kept)
        assert "/key/" not in reset_link(site.browser(), user).text


def test_two_factor_holds_after_a_reset_and_before_joining(site, outsider, user):
    secret = with_two_factor(user)
    assert not is_signed_in(reset_password_at(shown_once(reset_link(site.browser(), user))))
    link = shown_once(invite(outsider.browser(), EMAIL))
    browser = sign_in(NEW_PASSWORD)
    browser.post(link, PASSWORD)
    assert not is_signed_in(browser)
    assert Membership.across_tenants.filter(user=user).count() == 1
    browser = sign_in(NEW_PASSWORD)
    browser.post("/two-factor/authenticate/", {"code": totp(secret)})
    assert "other works" in browser.post(link, PASSWORD, follow=True).text


def test_a_form_without_its_cookie_is_refused_in_plain_words(user):
    answer = Client(enforce_csrf_checks=True).post("/sign-in/", {"login": EMAIL})
    assert answer.status_code == 403
    assert "reload the page" in answer.text
    assert "CSRF" not in answer.text


def test_a_recovery_code_works_once(user):
    with_two_factor(user)
    code = RecoveryCodes.activate(user).get_unused_codes()[0]
    browsers = [sign_in(), sign_in()]
    assert "recovery codes" in browsers[0].get("/two-factor/authenticate/").text
    for browser in browsers:
        browser.post("/two-factor/authenticate/", {"code": code})
    assert is_signed_in(browsers[0])
    assert not is_signed_in(browsers[1])
    assert "recovery codes" in browsers[0].get("/two-factor/reauthenticate/").text
    assert "Used a recovery code" in log()
    assert "wrong two-factor code" in log()


def test_guessing_is_slowed_down_and_logged_for_the_persons_organisations_only(user):
    secret = with_two_factor(user)
    other = add_member("b@example.org", Role.LAB)[0]
    browser = sign_in()
    for code in ["x"] * 6 + [totp(secret)]:
        browser.post("/two-factor/authenticate/", {"code": code})
    assert not is_signed_in(browser)
    password = set_password(other)
    assert not any(
        is_signed_in(sign_in(guess, other.email)) for guess in [*WRONG_PASSWORDS, password]
    )
    assert "b@example.org: A wrong password came from 127.0.0.1." in log()
    assert AuditEntry.across_tenants.count() == AuditEntry.objects.count()


def test_the_operator_turns_two_factor_off_only_when_asked(user, capsys, monkeypatch):
    monkeypatch.setattr(admin, "open_database", lambda: None)
    with_two_factor(user)
    for off in (False, True):
        admin.reset_password(Namespace(email=EMAIL, two_factor_off=off))
        assert is_signed_in(sign_in(capsys.readouterr().out.split()[-1])) == off
