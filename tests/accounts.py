"""A person's account: making one, signing in, and the settings for that."""

import runpy
from importlib.util import find_spec

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client

from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Role
from tests.organisation_pages import PASSWORD

EMAIL = "someone@example.org"


def add_lab_user():
    user, _ = add_member(EMAIL, Role.LAB)
    set_password(user, PASSWORD["password"])
    return user


def sign_in(password=PASSWORD["password"], email=EMAIL):
    browser = Client()
    browser.post("/sign-in/", {"login": email, "password": password})
    return browser


def is_signed_in(browser):
    return browser.get("/account/").status_code == 200


def with_two_factor(user):
    secret = generate_totp_secret()
    TOTP.activate(user, secret)
    return secret


def identity_settings(monkeypatch, **variables):
    """Read the settings for mail and OIDC anew, under these environment variables."""
    for name, value in variables.items():
        monkeypatch.setenv(f"BELTLAB_{name}", value)
    return runpy.run_path(find_spec("beltlab.identity").origin)
