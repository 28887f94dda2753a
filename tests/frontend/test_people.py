"""Invitations, roles, tokens, the audit log and usage."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from openpyxl import load_workbook

from beltlab.accounts import invitations
from beltlab.accounts.audit import audit
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import AuditEntry, Invitation, Membership, Plant, Role, Token, User
from beltlab.accounts.roles import add_as_operator
from beltlab.accounts.tokens import issue_token
from beltlab.alerts.deliveries import call_each
from beltlab.alerts.episodes import start_episode
from beltlab.alerts.models import Alert, Attempt, Delivery, Webhook
from beltlab.streams.setups import add_quantity, create_stream
from estimators.errors import BadInput
from frontend.usage import usage_in
from tests.pictures import film
from tests.plants import drain
from tests.receivers import PUBLIC_URL, free_port, mail_server

PASSWORD = {"password": "a long enough phrase"}


def shown_once(response):
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="secret"[^>]*>([^<]+)', response.text)[1]


def invite(browser, email="new@example.org", role="lab", plant=None, **options):
    fields = {"email": email, "role": role, "plant": plant.pk if plant else ""}
    return browser.post("/organisation/", fields, **options)


def log():
    return "\n".join(f"{entry.who}: {entry.what}" for entry in AuditEntry.objects.all())


def test_without_mail_a_link_is_passed_on_works_once_and_verifies_nothing(site):
    answer = invite(site.browser(), "New@Example.org", plant=site.plant)
    link, visitor = shown_once(answer), Client()
    assert "No mail server" in answer.text
    assert link.split("/")[-2] not in str(list(Invitation.objects.values())) + log()
    assert "too short" in visitor.post(link, {"password": "short"}).text
    assert "ours works" in visitor.post(link, PASSWORD, follow=True).text
    joined = Membership.objects.get(user__email="new@example.org")
    assert (joined.role, joined.plant, joined.user.verified) == ("lab", site.plant, False)
    assert Client().post(link, PASSWORD).status_code == 404
    assert "new@example.org: Joined as lab in ours works" in log()


def test_a_mailed_link_ignores_the_host_header_and_verifies_the_address(site, settings):
    settings.ALLOWED_HOSTS = ["*"]
    with mail_server(settings) as inbox:
        answer = invite(site.browser(), headers={"Host": "forged.example"}, follow=True)
    assert inbox[0]["To"] == "new@example.org" and inbox.link().startswith(f"{PUBLIC_URL}/join/")
    assert "/join/" not in answer.text
    Client().post(inbox.link(), PASSWORD)
    assert User.objects.get(email="new@example.org").verified


def test_a_dead_mail_server_is_admitted_and_the_link_shown(site, settings):
    with mail_server(settings):
        settings.EMAIL_PORT = free_port()
        answer = invite(site.browser())
    assert "did not take the invitation" in answer.text and "/join/" in shown_once(answer)
    assert not Invitation.objects.get().mailed


def test_an_invitation_ends_when_it_expires_is_revoked_or_is_replaced(site):
    owner = site.browser()
    first, second = (shown_once(invite(owner)) for _ in range(2))
    assert [Client().get(link).status_code for link in (first, second)] == [404, 200]
    owner.post(f"/organisation/invitations/{Invitation.objects.latest('pk').pk}/revoke/")
    third = shown_once(invite(owner))
    Invitation.objects.filter(closed_at=None).update(expires_at=timezone.now())
    assert [Client().post(link, PASSWORD).status_code for link in (second, third)] == [404, 404]


def test_invitations_are_rationed(site, monkeypatch):
    monkeypatch.setattr(invitations, "MOST_AN_HOUR", 2)
    answers = [invite(site.browser(), f"{n}@example.org").text for n in range(3)]
    assert ["too many" in answer for answer in answers] == [False, False, True]


def test_the_inviter_cannot_take_an_account_which_joins_by_signing_in(site, outsider):
    with outsider.scope():
        password = set_password(add_member("known@example.org", Role.OWNER)[0])
    owner, visitor = site.browser(), Client()
    link = shown_once(invite(owner, "known@example.org"))
    assert "Choose a password" in visitor.get(link).text
    assert "cannot set a password" in visitor.post(link, PASSWORD).text
    assert "another address" in owner.post(link).text
    assert not Membership.objects.filter(user__email="known@example.org").exists()
    visitor.post("/sign-in/", {"login": "known@example.org", "password": password})
    assert "ours works" in visitor.post(link, follow=True).text
    assert not re.search(r"\bother\b", log() + owner.get("/organisation/").text)


def test_the_operator_adds_no_account_that_another_tenant_may_have_made(site, outsider):
    Client().post(shown_once(invite(outsider.browser())), PASSWORD)
    with pytest.raises(BadInput, match="may not be theirs"):
        add_as_operator("new@example.org", Role.OWNER, None)
    add_as_operator("fresh@example.org", Role.OWNER, None)
    assert log() == "the operator: Made fresh@example.org owner in all plants."


def test_nobody_grants_or_takes_more_than_they_hold(site):
    elsewhere = Plant.objects.create(name="Elsewhere")
    manager = site.browser(Role.MANAGER, site.plant)
    site.browser(Role.OWNER, site.plant)
    issue_token("strong", Role.OWNER, site.plant)
    for role, plant in (("owner", site.plant), ("lab", elsewhere), ("lab", None)):
        assert "errorlist" in invite(manager, role=role, plant=plant).text
        fields = {"name": "t", "role": role, "plant": plant.pk if plant else ""}
        assert "errorlist" in manager.post("/organisation/tokens/", fields).text
    above = f"/organisation/members/{Membership.objects.get(role='owner').pk}/"
    for url in (above, f"{above}remove/", f"/organisation/tokens/{Token.objects.get().pk}/revoke/"):
        assert manager.post(url, {"role": "viewer", "plant": site.plant.pk}).status_code == 403
    add_member(Membership.objects.get(role="manager").user.email, Role.OWNER, elsewhere)
    assert invite(manager, role="owner", plant=site.plant).status_code == 403
    assert not Invitation.objects.exists()
    assert shown_once(invite(manager, plant=site.plant))


def test_the_last_owner_stays(site):
    owner = site.browser()
    url = f"/organisation/members/{Membership.objects.get().pk}/"
    assert "last owner" in owner.post(url, {"role": "viewer"}).text
    assert "last owner" in owner.post(f"{url}remove/", follow=True).text
    assert Membership.objects.get().role == "owner" and not log()
    add_member("second@example.org", Role.OWNER)
    assert owner.post(url, {"role": "viewer"}).url == "/account/"
    assert owner.get("/organisation/").status_code == 403


def test_removal_ends_access_and_the_persons_invitations_at_once(site):
    manager = site.browser(Role.MANAGER)
    link = shown_once(invite(manager))
    site.browser().post(f"/organisation/members/{Membership.objects.earliest('pk').pk}/remove/")
    assert manager.get("/").status_code == 403 and Client().get(link).status_code == 404
    assert "no organisation" in manager.get("/account/").text


def test_a_token_is_shown_once_notes_its_use_and_can_be_revoked(site):
    owner, url = site.browser(), "/organisation/tokens/"
    assert "one plant only" in owner.post(url, {"name": "Camera", "role": "device"}).text
    secret = shown_once(owner.post(url, {"name": "LIMS", "role": "lab"}))
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    assert "Never" in owner.get(url).text
    assert api.get("/api/v1/plants/").status_code == 200
    assert not re.search(f"Never|{secret}", owner.get(url).text + log())
    owner.post(f"{url}{Token.objects.get().pk}/revoke/")
    assert api.get("/api/v1/plants/").status_code == 401
    assert "Made the token 'LIMS'" in log() and "Revoked the token 'LIMS'" in log()


def test_the_audit_log_is_filtered_kept_to_ones_plants_and_downloads_as_text(site, outsider):
    audit("=cmd()", "Did <b>this</b>.", site.plant.pk)
    audit("someone", "Did that everywhere.")
    owner, url = site.browser(), "/organisation/audit/"
    assert "Did &lt;b&gt;this" in owner.get(url).text and "Did that" in owner.get(url).text
    for page in (owner.get(f"{url}?q=THIS"), site.browser(plant=site.plant).get(url)):
        assert "this&lt;" in page.text and "Did that" not in page.text
    assert "Did " not in outsider.browser().get(url).text
    assert b"'=cmd(),ours works" in owner.get(f"{url}?format=csv").getvalue()
    assert owner.get(f"{url}?plant={outsider.plant.pk}").status_code == 404


def test_usage_counts_a_frame_once_in_the_plants_own_month(site, tmp_path):
    add_quantity(site.belt, "copper")
    site.weigh(range(3))
    site.send(film(9).image, at=datetime(2026, 3, 31, 22, 30, tzinfo=UTC))
    drain()
    march, april = (usage_in(datetime(2026, m, 1, tzinfo=UTC).date(), [site.plant]) for m in (3, 4))
    assert (march[0].frames, april[0].frames, march[0].streams) == (3, 1, 2)
    assert march[0].stored_bytes == sum(site.belt.frames.values_list("size_bytes", flat=True))
    today = timezone.now().astimezone(site.plant.zone).date()
    assert usage_in(today.replace(day=1), [site.plant])[0].lab_results == 3
    owner, file = site.browser(), tmp_path / "usage.xlsx"
    file.write_bytes(owner.get("/organisation/usage/?month=2026-04&format=xlsx").getvalue())
    rows = list(load_workbook(file).active.values)
    assert [row[2] for row in rows[1:4]] == [1, 3, 0] and len(rows) == 13
    assert owner.get("/organisation/usage/?month=2026-13").status_code == 404


ROUTES = {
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


def fill(plant, name):
    user = add_member(f"{name}@example.org", Role.VIEWER, plant)[0]
    issue_token(name, Role.VIEWER, plant, "someone")
    start_episode("drift", name, plant.pk, name, "", "/")
    webhook = Webhook.objects.create(plant=plant, url=f"http://127.0.0.1/{name}")
    call_each([Webhook.objects.earliest("pk")], "alert.ended", Alert.objects.earliest("pk"))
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
    ids, ladder = fill(site.plant, "private"), ["viewer", "lab", "manager", "owner"]
    browsers = {role: site.browser(role) for role in ladder}
    outside = (outsider.browser(), site.browser(plant=Plant.objects.create(name="Elsewhere")))
    for route, least in ROUTES.items():
        method, url = route.format(**ids).split()
        assert "sign-in" in getattr(Client(), method)(url).url
        for browser in outside:
            answer = getattr(browser, method)(url)
            assert answer.status_code == (404 if "{" in route else 200), route
            assert not re.search("private|ours works", answer.text), route
        for role in ladder[: ladder.index(least)]:
            assert getattr(browsers[role], method)(url).status_code == 403, route
        answer = getattr(browsers[least], method)(url, follow=True)
        assert answer.status_code == 200, route
        assert not re.search(r"<script>| style=| on\w+=", answer.text), route


def test_no_page_asks_more_queries_of_more_data(site):
    ids, owner = fill(site.plant, "first"), site.browser()

    def counts():
        found = {}
        for route in (route for route in ROUTES if route.startswith("get")):
            with CaptureQueriesContext(connection) as queries:
                assert owner.get(route.format(**ids).split()[1]).status_code == 200
            found[route] = len(queries)
        return found

    few = counts()
    for zone in ("UTC", "Asia/Tokyo", "America/Lima"):
        plant = Plant.objects.create(name=zone, time_zone=zone)
        create_stream(plant, "belt", ["mass"])
        fill(plant, f"more{plant.pk}")
    assert counts() == few
