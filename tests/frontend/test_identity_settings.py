"""The environment variables for mail and OIDC."""

import pytest

from estimators.errors import BadInput
from tests.accounts import identity_settings


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://mail.example", (25, False, False, "")),
        ("smtp+tls://a%40b:p%2Fw@mail.example", (587, True, False, "p/w")),
        ("smtp+ssl://mail.example:2465", (2465, False, True, "")),
    ],
)
def test_the_mail_address_becomes_djangos_settings(monkeypatch, url, expected):
    configured = identity_settings(monkeypatch, MAIL_URL=url, MAIL_FROM="Beltlab <b@example.org>")
    names = ("PORT", "USE_TLS", "USE_SSL", "HOST_PASSWORD")
    assert tuple(configured[f"EMAIL_{name}"] for name in names) == expected
    assert configured["MAIL_IS_SET"]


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
        identity_settings(monkeypatch, **variables)
    assert "hush" not in str(error.value)
