"""Mail to a server that wants TLS and a password, set up by the environment's variables."""

from contextlib import contextmanager

import pytest
from aiosmtpd.smtp import AuthResult

from beltlab.accounts.mail import compose_mail, send_now
from beltlab.alerts import mailing
from beltlab.jobs.models import Job
from tests.accounts import identity_settings
from tests.alerting import attempt_outcomes, do_due_jobs, raise_alert
from tests.certificates import BAD_CERTIFICATES
from tests.receivers import mail_server

SCHEMES = ("smtp+tls", "smtp+ssl")
DID_NOT_WORK = "The mail server did not work. Tell whoever runs Beltlab."


@pytest.fixture
def mail_by(site, settings, monkeypatch):
    """A function that runs a server with that TLS context. Its inbox also lists the `logins`."""
    site.browser()
    monkeypatch.setattr(mailing, "PATIENCE_S", 120)

    @contextmanager
    def run(scheme, context, password="p%2Fw"):
        logins = []

        def check_password(server, session, envelope, mechanism, given):
            logins.append((given.login, given.password))
            return AuthResult(success=given.password == b"p/w", handled=False)

        if scheme == "smtp+ssl":
            options = {"ssl_context": context, "auth_require_tls": False}
        else:
            options = {"tls_context": context, "require_starttls": context is not None}
            options["auth_require_tls"] = context is not None
        with mail_server(settings, authenticator=check_password, **options) as inbox:
            url = f"{scheme}://a%40b:{password}@127.0.0.1:{inbox.port}"
            configured = identity_settings(monkeypatch, MAIL_URL=url, MAIL_FROM="b@example.org")
            for name, value in configured.items():
                if "EMAIL" in name and name.isupper():
                    setattr(settings, name, value)
            settings.EMAIL_TIMEOUT = 120
            inbox.logins = logins
            yield inbox

    return run


def send_alert_and_link(site):
    """Mail once by a job and once at once. Tell whether the second was taken."""
    raise_alert(site.plant)
    do_due_jobs()
    assert not Job.objects.exclude(error="").exists()
    return send_now(compose_mail("new@example.org", "Join", "A link."))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_mail_goes_to_a_server_of_the_plants_own_authority(site, mail_by, authority, scheme):
    with mail_by(scheme, authority.server_context()) as inbox:
        assert send_alert_and_link(site)
    assert [mail["To"] for mail in inbox] == ["ownernone@ours.example", "new@example.org"]
    assert inbox.logins == [(b"a@b", b"p/w")] * 2


@pytest.mark.parametrize("fault", BAD_CERTIFICATES)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_bad_certificate_gets_neither_password_nor_mail(site, mail_by, authority, scheme, fault):
    with mail_by(scheme, authority.server_context(fault)) as inbox:
        assert not send_alert_and_link(site)
    assert inbox == inbox.logins == []
    assert attempt_outcomes() == [
        "The mail server's certificate is not trusted. Tell whoever runs Beltlab."
    ]


def test_a_server_without_starttls_gets_nothing_in_the_clear(site, mail_by):
    with mail_by("smtp+tls", None) as inbox:
        assert not send_alert_and_link(site)
    assert inbox == inbox.logins == []
    assert attempt_outcomes() == [DID_NOT_WORK]


@pytest.mark.parametrize("password", ["wrong", "gr%C3%BCn"])
def test_a_password_that_does_not_work_is_a_failed_attempt(site, mail_by, authority, password):
    with mail_by("smtp+tls", authority.server_context(), password) as inbox:
        assert not send_alert_and_link(site)
    assert inbox == []
    assert attempt_outcomes() == [DID_NOT_WORK]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("machine", "greeting"), [("3f9a61c07be2", "[127.0.0.1]"), ("web.example", "web.example")]
)
def test_a_machine_without_a_full_name_greets_with_its_address(
    mail_by, authority, monkeypatch, scheme, machine, greeting
):
    monkeypatch.setattr("django.core.mail.utils.DNS_NAME.get_fqdn", lambda: machine)
    with mail_by(scheme, authority.server_context()) as inbox:
        assert send_now(compose_mail("new@example.org", "Join", "A link."))
    assert inbox.greeted_as == greeting
