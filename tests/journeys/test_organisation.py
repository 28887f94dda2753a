"""An owner runs the organisation in a browser, with a real mail server and webhook receiver."""

import json
import re
import subprocess
import sys

import httpx
from playwright.sync_api import expect

from tests.receivers import Receiver, free_port, http_server, mail_server, totp

PASSWORD = "a long enough phrase"
RAISE_AN_ALERT = """
from beltlab.cli.database import start_django; start_django()
from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import start_episode
with tenant(1):
    start_episode("limits", "1", 1, "Belt 1 is too coarse", "41 % passes 8 mm.", "/streams/1/")
"""


def test_a_colleague_joins_a_token_is_revoked_and_an_alert_acknowledged(server, page, check):
    def press(name):
        page.get_by_role("button", name=name).first.click()
        page.wait_for_load_state()

    def follow(name):
        page.get_by_role("link", name=name).first.click()
        page.wait_for_load_state()

    with mail_server() as inbox, http_server(Receiver) as receiver:
        server.port = free_port()
        server.environment |= {
            "BELTLAB_URL": f"http://127.0.0.1:{server.port}",
            "BELTLAB_MAIL_URL": f"smtp://127.0.0.1:{inbox.port}",
            "BELTLAB_MAIL_FROM": "beltlab@example.org",
            "BELTLAB_WEBHOOKS_PRIVATE": "true",
        }
        server.start().provision("mass")[1].close()
        server.sign_in(page, "owner")

        follow("Organisation")
        page.get_by_label("E-mail address").fill("lab@example.org")
        page.get_by_label("Role").select_option("Lab")
        page.get_by_label("Plant").select_option("Plant")
        press("Invite")
        expect(page.get_by_text("mailed to lab@example.org")).to_be_visible()
        check("people")
        invitation = inbox.link()
        page.get_by_role("table").get_by_role("link").click()
        check("member")

        follow("People"), follow("Tokens")
        page.get_by_label("Name").fill("LIMS")
        press("Make the token")
        check("token-made")
        bearer = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
        alerts = f"{server.url}/api/v1/alerts/"
        assert httpx.get(alerts, headers=bearer, trust_env=False).status_code == 200
        follow("Done"), check("tokens")
        follow("Revoke LIMS"), check("revoke-token"), press("Revoke the token")
        expect(page.get_by_text("is revoked")).to_be_visible()
        assert httpx.get(alerts, headers=bearer, trust_env=False).status_code == 401

        follow("Webhooks")
        page.get_by_label("Address").fill(receiver.url)
        press("Add the webhook"), follow("Done"), press("Send a test")
        expect(page.get_by_text("HTTP 204")).to_be_visible()
        subprocess.run([sys.executable, "-c", RAISE_AN_ALERT], env=server.environment, check=True)
        server.until(lambda: len(receiver.calls) == 2 and len(inbox) == 2)
        assert json.loads(receiver.calls[1][1])["alert"]["title"] == "Belt 1 is too coarse"
        page.reload(), check("webhook")
        follow("Webhooks"), check("webhooks")
        follow("Usage"), check("usage")
        follow("Audit log"), check("audit")
        page.goto(inbox.link()), check("alert")
        press("Sign out"), check("sign-in")
        follow("Forgot your password"), check("lost-password")

    page.goto(invitation), check("join")
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.keyboard.press("Enter")
    follow("lab@example.org"), check("account")
    expect(page.get_by_role("link", name="Organisation")).to_have_count(0)
    follow("Turn on two-factor"), check("reauthenticate")
    page.get_by_label("Password").fill(PASSWORD)
    press("Confirm"), check("two-factor-on")
    secret = page.get_by_label("Authenticator secret").input_value()
    page.get_by_label("Authenticator code").fill(totp(secret))
    press("Activate"), check("recovery-codes")
    assert len(re.findall(r"\d{8}", page.get_by_label("Unused codes").input_value())) == 10
    follow("lab@example.org"), follow("Two-factor and recovery codes"), check("two-factor")

    press("Sign out")
    page.get_by_label("Email").fill("lab@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    press("Sign in"), check("second-factor")
    page.get_by_label("Code").fill(totp(secret, steps_ahead=1))
    press("Sign in")
    follow("1 new"), check("alerts")
    press("Acknowledge")
    expect(page.get_by_text("Acknowledged by lab@example.org")).to_be_visible()
    expect(page.get_by_text("1 new")).to_have_count(0)
