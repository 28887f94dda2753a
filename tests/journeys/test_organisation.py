"""An owner runs the organisation in a browser, with a real mail server and webhook receiver."""

import json
import re
import subprocess
import sys

import httpx
from playwright.sync_api import expect

from tests.journeys.browsing import follow, press
from tests.receivers import Receiver, free_port, http_server, mail_server, totp

PASSWORD = "a long enough phrase"
RAISE_AN_ALERT = """
from beltlab.cli.database import start_django
start_django()
from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import start_episode
with tenant(1):
    start_episode("limits", "1", 1, "Belt 1 is too coarse", "41 % passes 8 mm.", "/streams/1/")
"""


def test_a_colleague_joins_a_token_is_revoked_and_an_alert_acknowledged(server, page, check):
    with mail_server() as inbox, http_server(Receiver) as receiver:
        server.port = free_port()
        server.environment |= {
            "BELTLAB_URL": f"http://127.0.0.1:{server.port}",
            "BELTLAB_MAIL_URL": f"smtp://127.0.0.1:{inbox.port}",
            "BELTLAB_MAIL_FROM": "beltlab@example.org",
            "BELTLAB_WEBHOOKS_PRIVATE": "true",
        }
        _, api = server.start().provision("mass")
        api.close()
        server.sign_in(page, "owner")
        invitation = invite_a_colleague(page, check, inbox)
        make_and_revoke_a_token(page, check, server)
        add_a_webhook_and_raise_an_alert(page, check, server, receiver, inbox)
        read_the_records_and_sign_out(page, check, inbox)
    secret = join_with_two_factor(page, check, invitation)
    sign_in_and_acknowledge(page, check, secret)


def invite_a_colleague(page, check, inbox):
    """Return the link that is mailed to them."""
    follow(page, "Organisation")
    page.get_by_label("E-mail address").fill("lab@example.org")
    page.get_by_label("Role").select_option("Lab")
    page.get_by_label("Plant").select_option("Plant")
    press(page, "Invite")
    expect(page.get_by_text("mailed to lab@example.org")).to_be_visible()
    check("people")
    invitation = inbox.link()
    page.get_by_role("table").get_by_role("link").click()
    check("member")
    return invitation


def make_and_revoke_a_token(page, check, server):
    follow(page, "People")
    follow(page, "Tokens")
    page.get_by_label("Name").fill("LIMS")
    press(page, "Make the token")
    check("token-made")
    bearer = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    alerts = f"{server.url}/api/v1/alerts/"
    assert httpx.get(alerts, headers=bearer, trust_env=False).status_code == 200
    follow(page, "Done")
    check("tokens")
    follow(page, "Revoke LIMS")
    check("revoke-token")
    press(page, "Revoke the token")
    expect(page.get_by_text("is revoked")).to_be_visible()
    assert httpx.get(alerts, headers=bearer, trust_env=False).status_code == 401


def add_a_webhook_and_raise_an_alert(page, check, server, receiver, inbox):
    follow(page, "Webhooks")
    page.get_by_label("Address").fill(receiver.url)
    press(page, "Add the webhook")
    follow(page, "Done")
    press(page, "Send a test")
    expect(page.get_by_text("HTTP 204")).to_be_visible()
    subprocess.run([sys.executable, "-c", RAISE_AN_ALERT], env=server.environment, check=True)
    server.until(lambda: len(receiver.calls) == 2)
    server.until(lambda: len(inbox) == 2)
    _, body = receiver.calls[1]
    assert json.loads(body)["alert"]["title"] == "Belt 1 is too coarse"
    page.reload()
    check("webhook")
    follow(page, "Webhooks")
    check("webhooks")


def read_the_records_and_sign_out(page, check, inbox):
    follow(page, "Usage")
    check("usage")
    follow(page, "Audit log")
    check("audit")
    page.goto(inbox.link())
    check("alert")
    press(page, "Sign out")
    check("sign-in")
    follow(page, "Forgot your password")
    check("lost-password")


def join_with_two_factor(page, check, invitation):
    """Return the authenticator's secret."""
    page.goto(invitation)
    check("join")
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.keyboard.press("Enter")
    follow(page, "lab@example.org")
    check("account")
    expect(page.get_by_role("link", name="Organisation")).to_have_count(0)
    follow(page, "Turn on two-factor")
    check("reauthenticate")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Confirm")
    check("two-factor-on")
    secret = page.get_by_label("Authenticator secret").input_value()
    page.get_by_label("Authenticator code").fill(totp(secret))
    press(page, "Activate")
    check("recovery-codes")
    codes = page.get_by_label("Unused codes").input_value()
    assert len(re.findall(r"\d{8}", codes)) == 10
    follow(page, "lab@example.org")
    follow(page, "Two-factor and recovery codes")
    check("two-factor")
    return secret


def sign_in_and_acknowledge(page, check, secret):
    press(page, "Sign out")
    page.get_by_label("Email").fill("lab@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    check("second-factor")
    page.get_by_label("Code").fill(totp(secret, steps_ahead=1))
    press(page, "Sign in")
    follow(page, "1 new")
    check("alerts")
    press(page, "Acknowledge")
    expect(page.get_by_text("Acknowledged by lab@example.org")).to_be_visible()
    expect(page.get_by_text("1 new")).to_have_count(0)
