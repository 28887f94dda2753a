"""Inviting someone, with and without a mail server."""

import re

from django.test import Client
from django.utils import timezone

from beltlab.accounts import invitations
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Invitation, Membership, Role, User
from tests.organisation_pages import PASSWORD, invite, log, shown_once
from tests.receivers import PUBLIC_URL, free_port, mail_server


def test_without_mail_a_link_is_passed_on_works_once_and_verifies_nothing(site):
    answer = invite(site.browser(), "New@Example.org", plant=site.plant)
    link = shown_once(answer)
    visitor = Client()
    assert "No mail server" in answer.text
    assert link.split("/")[-2] not in str(list(Invitation.objects.values())) + log()
    assert "too short" in visitor.post(link, {"password": "short"}).text
    assert "ours works" in visitor.post(link, PASSWORD, follow=True).text
    joined = Membership.objects.get(user__email="new@example.org")
    assert joined.role == "lab"
    assert joined.plant == site.plant
    assert not joined.user.verified
    assert Client().post(link, PASSWORD).status_code == 404
    assert "new@example.org: Joined as lab in ours works" in log()


def test_a_mailed_link_ignores_the_host_header_and_verifies_the_address(site, settings):
    settings.ALLOWED_HOSTS = ["*"]
    with mail_server(settings) as inbox:
        answer = invite(site.browser(), headers={"Host": "forged.example"}, follow=True)
    assert inbox[0]["To"] == "new@example.org"
    assert inbox.link().startswith(f"{PUBLIC_URL}/join/")
    assert "/join/" not in answer.text
    Client().post(inbox.link(), PASSWORD)
    assert User.objects.get(email="new@example.org").verified


def test_a_dead_mail_server_is_admitted_and_the_link_shown(site, settings):
    with mail_server(settings):
        settings.EMAIL_PORT = free_port()
        answer = invite(site.browser())
    assert "did not take the invitation" in answer.text
    assert "/join/" in shown_once(answer)
    assert not Invitation.objects.get().mailed


def test_an_invitation_ends_when_it_expires_is_revoked_or_is_replaced(site):
    owner = site.browser()
    first = shown_once(invite(owner))
    second = shown_once(invite(owner))
    assert Client().get(first).status_code == 404
    assert Client().get(second).status_code == 200
    owner.post(f"/organisation/invitations/{Invitation.objects.latest('pk').pk}/revoke/")
    third = shown_once(invite(owner))
    Invitation.objects.filter(closed_at=None).update(expires_at=timezone.now())
    assert Client().post(second, PASSWORD).status_code == 404
    assert Client().post(third, PASSWORD).status_code == 404


def test_invitations_are_rationed(site, monkeypatch):
    monkeypatch.setattr(invitations, "MOST_AN_HOUR", 2)
    answers = [invite(site.browser(), f"{n}@example.org").text for n in range(3)]
    assert ["too many" in answer for answer in answers] == [False, False, True]


def test_the_inviter_cannot_take_an_account_which_joins_by_signing_in(site, outsider):
    with outsider.scope():
        password = set_password(add_member("known@example.org", Role.OWNER)[0])
    owner = site.browser()
    visitor = Client()
    link = shown_once(invite(owner, "known@example.org"))
    assert "Choose a password" in visitor.get(link).text
    assert "cannot set a password" in visitor.post(link, PASSWORD).text
    assert "another address" in owner.post(link).text
    assert not Membership.objects.filter(user__email="known@example.org").exists()
    visitor.post("/sign-in/", {"login": "known@example.org", "password": password})
    assert "ours works" in visitor.post(link, follow=True).text
    assert not re.search(r"\bother\b", log() + owner.get("/organisation/").text)


def test_a_password_that_an_inviter_chose_opens_no_other_organisation(site, outsider):
    inviter = Client()
    inviter.post(shown_once(invite(outsider.browser())), PASSWORD)
    holder = Client()
    holder.post("/sign-in/", {"login": "new@example.org", **PASSWORD})
    link = shown_once(invite(site.browser()))

    assert "someone else has seen" in holder.post(link).text
    assert "Choose a new password" in holder.post(link, PASSWORD).text
    assert not Membership.objects.filter(user__email="new@example.org").exists()
    assert "ours works" in holder.post(link, {"password": "only I know this"}, follow=True).text
    assert inviter.get("/").url.startswith("/sign-in/")
    assert not User.objects.get(email="new@example.org").check_password(PASSWORD["password"])


def test_a_mailed_link_verifies_no_password_that_an_inviter_may_know(site, settings):
    holder = Client()
    holder.post(shown_once(invite(site.browser(), plant=site.plant)), PASSWORD)
    with mail_server(settings) as inbox:
        invite(site.browser())
    holder.post(inbox.link())
    assert not User.objects.get(email="new@example.org").verified
    holder.post(inbox.link(), {"password": "only I know this"})
    assert User.objects.get(email="new@example.org").verified
