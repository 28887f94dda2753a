"""The page with the agent's commands, and the link in them."""

import html
import re
import time

import pytest
from django.test import Client

from beltlab.accounts.models import Role
from beltlab.agent_package.contents import agent_version
from frontend.agent_commands import for_windows


def link_on(page):
    return re.search(r"@ (http[^']+)'", html.unescape(page.text))[1]


def test_the_wheel_goes_only_to_a_fresh_link(site, monkeypatch):
    link = link_on(site.browser().get(f"/streams/{site.belt.pk}/token/"))
    pip = Client()
    assert pip.get(link).content.startswith(b"PK")

    for wrong in (link.split("?")[0], link[:-1]):
        assert pip.get(wrong).status_code == 403
    of_an_earlier_server = pip.get(link.replace(agent_version(), "0.1.0"))
    assert of_an_earlier_server.status_code == 404
    assert "Copy the command" in of_an_earlier_server.text

    in_eight_days = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: in_eight_days)
    assert pip.get(link).status_code == 403


def test_an_upgrade_makes_no_token(site):
    path = f"/streams/{site.belt.pk}/token/"
    browser = site.browser()
    assert "blt_" not in browser.get(path).text
    made = browser.post(path)
    assert "blt_" in made.text
    assert "blt_" not in link_on(made)


def test_a_quote_stays_text_in_powershell():
    assert "--server 'http://a/it''s' " in for_windows("", "http://a/it's", 1, "").start


@pytest.mark.parametrize("page", ["", "setup/"])
def test_the_pages_say_when_the_agent_has_another_version(site, page):
    def page_after_report(version):
        heartbeat = f"/api/v1/streams/{site.belt.pk}/heartbeat/"
        site.api(Role.DEVICE, site.plant).post(heartbeat, {"version": version}, "application/json")
        return site.browser().get(f"/streams/{site.belt.pk}/{page}").text

    assert f"version 0.1.0, and this server needs {agent_version()}" in page_after_report("0.1.0")
    assert "version &lt;b&gt;," in page_after_report("<b>")
    assert "this server needs" not in page_after_report(agent_version())
