"""Signing in at a provider that others wrote, oidc-provider-mock, over HTTPS."""

import ssl
import threading
from contextlib import contextmanager

import httpx
import pytest
from django.test import Client
from werkzeug.serving import make_server

from tests.accounts import EMAIL, add_lab_user, identity_settings, is_signed_in
from tests.certificates import BAD_CERTIFICATES

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The provider's own.
CALLBACK = "http://testserver/sign-in/oidc/callback/"


@pytest.fixture
def provider_with(site, settings, monkeypatch):
    """A function that runs the provider with a TLS context, and gives its address."""
    import oidc_provider_mock

    add_lab_user()
    monkeypatch.setenv("no_proxy", "*")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)

    @contextmanager
    def run(context):
        app = oidc_provider_mock.app(require_client_registration=True)
        server = make_server("127.0.0.1", 0, app, threaded=True, ssl_context=context)
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()

    return run


@pytest.fixture
def configure(settings, monkeypatch):
    def with_client(issuer, client_id, secret):
        client = {"OIDC_CLIENT_ID": client_id, "OIDC_CLIENT_SECRET": secret}
        configured = identity_settings(monkeypatch, OIDC_ISSUER=issuer, **client)
        settings.SOCIALACCOUNT_PROVIDERS = configured["SOCIALACCOUNT_PROVIDERS"]

    return with_client


def come_back_from(provider, **answer):
    """Answer the provider's form in a new browser. Give the browser, and the page that follows."""
    browser = Client()
    back = provider.post(browser.get("/sign-in/oidc/").url, data=answer)
    assert back.is_redirect, (back.url, back.text[-600:])
    return browser, browser.get(back.headers["Location"], follow=True).text


def test_a_registered_client_signs_in_only_the_verified_who_agree(
    provider_with, configure, authority
):
    trusting = ssl.create_default_context(cafile=authority.file)
    with (
        provider_with(authority.server_context()) as issuer,
        httpx.Client(base_url=issuer, verify=trusting, trust_env=False) as provider,
    ):
        client = provider.post("/oauth2/clients", json={"redirect_uris": [CALLBACK]}).json()
        provider.put("/users/member", json={"email": EMAIL, "email_verified": True})
        provider.put("/users/unproved", json={"email": EMAIL, "email_verified": False})

        configure(issuer, client["client_id"], client["client_secret"])
        browser, page = come_back_from(provider, sub="member")
        assert is_signed_in(browser), page
        provider.put("/users/of-entra", json={"email": EMAIL, "xms_edov": True})
        browser, page = come_back_from(provider, sub="of-entra")
        assert is_signed_in(browser), page
        browser, page = come_back_from(provider, sub="unproved")
        assert "not verified" in page
        assert not is_signed_in(browser)
        browser, page = come_back_from(provider, action="deny")
        assert "did not finish" in page
        assert not is_signed_in(browser)

        configure(issuer, client["client_id"], "an old secret")
        browser, page = come_back_from(provider, sub="member")
        assert "did not finish" in page
        assert not is_signed_in(browser)


@pytest.mark.parametrize("fault", BAD_CERTIFICATES)
def test_nobody_is_sent_to_a_provider_with_a_bad_certificate(
    provider_with, configure, authority, fault
):
    with provider_with(authority.server_context(fault)) as issuer:
        configure(issuer, "beltlab", "hush")
        answer = Client().get("/sign-in/oidc/", follow=True)
    assert answer.redirect_chain == [("/sign-in/", 302)]
    assert "certificate is not trusted" in answer.text
