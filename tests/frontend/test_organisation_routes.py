"""Who may open each of an organisation's pages, and how many queries they need."""

import re
from datetime import timedelta

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Invitation, Membership, Plant, Role, Token
from beltlab.accounts.tokens import issue_token
from beltlab.alerts.deliveries import queue_webhook_calls
from beltlab.alerts.episodes import start_episode
from beltlab.alerts.models import Alert, Attempt, Delivery, Webhook
from beltlab.streams.setups import create_stream

LEAST_ROLE_BY_ROUTE = {
    "get /organisation/": "manager",
    "get /organisation/tokens/": "manager",
    "get /organisation/audit/": "owner",
    "get /organisation/usage/": "owner",
    "get /organisation/webhooks/": "owner",
    "get /alerts/": "viewer",
    "get /alerts/{alert}/": "viewer",
    "post /alerts/{alert}/acknowledge/": "lab",
    "get /organisation/members/{member}/": "manager",
    "post /organisation/members/{member}/reset-link/": "owner",
    "post /organisation/members/{member}/remove/": "manager",
    "post /organisation/invitations/{invitation}/revoke/": "manager",
    "post /organisation/tokens/{token}/revoke/": "manager",
    "get /organisation/webhooks/{webhook}/": "owner",
    "post /organisation/webhooks/{webhook}/test/": "owner",
    "post /organisation/webhooks/{webhook}/secret/": "owner",
    "post /organisation/webhooks/{webhook}/remove/": "owner",
}


def make_rows(plant, name):
    """Make one of each row that the routes name, and give their ids."""
    user = add_member(f"{name}@example.org", Role.VIEWER, plant)[0]
    issue_token(name, Role.VIEWER, plant, "someone")
    start_episode("drift", name, plant.pk, name, "", "/")
    webhook = Webhook.objects.create(plant=plant, url=f"http://127.0.0.1/{name}")
    queue_webhook_calls(
        [Webhook.objects.earliest("pk")], "alert.ended", Alert.objects.earliest("pk")
    )
    Attempt.objects.create(delivery=Delivery.objects.latest("pk"), outcome="HTTP 500")
    tomorrow = timezone.now() + timedelta(days=1)
    invited = {"email": user.email, "role": "lab", "sha256": name, "expires_at": tomorrow}
    return {
        "member": Membership.objects.get(user=user).pk,
        "token": Token.objects.get(name=name).pk,
        "alert": Alert.objects.get(subject=name).pk,
        "invitation": Invitation.objects.create(plant=plant, **invited).pk,
        "webhook": webhook.pk,
    }


def test_each_page_answers_its_least_role_and_nobody_below_or_outside(site, outsider):
    ids = make_rows(site.plant, "private")
    roles_rising = ["viewer", "lab", "manager", "owner"]
    browsers = {role: site.browser(role) for role in roles_rising}
    outside = (outsider.browser(), site.browser(plant=Plant.objects.create(name="Elsewhere")))
    for route, least in LEAST_ROLE_BY_ROUTE.items():
        method, url = route.format(**ids).split()
        assert "sign-in" in getattr(Client(), method)(url).url
        for browser in outside:
            answer = getattr(browser, method)(url)
            assert answer.status_code == (404 if "{" in route else 200), route
            assert not re.search("private|ours works", answer.text), route
        for role in roles_rising[: roles_rising.index(least)]:
            assert getattr(browsers[role], method)(url).status_code == 403, route
        answer = getattr(browsers[least], method)(url, follow=True)
        assert answer.status_code == 200, route
        assert not re.search(r"<script>| style=| on\w+=", answer.text), route


def test_no_page_asks_more_queries_of_more_data(site):
    ids = make_rows(site.plant, "first")
    owner = site.browser()

    def counts():
        by_route = {}
        for route in LEAST_ROLE_BY_ROUTE:
            method, url = route.format(**ids).split()
            if method != "get":
                continue
            with CaptureQueriesContext(connection) as queries:
                assert owner.get(url).status_code == 200
            by_route[route] = len(queries)
        return by_route

    few = counts()
    for zone in ("UTC", "Asia/Tokyo", "America/Lima"):
        plant = Plant.objects.create(name=zone, time_zone=zone)
        create_stream(plant, "belt", ["mass"])
        make_rows(plant, f"more{plant.pk}")
    assert counts() == few
