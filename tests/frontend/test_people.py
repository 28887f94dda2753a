"""Roles and tokens."""

import re

import pytest
from django.test import Client

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Invitation, Membership, Plant, Role, Token
from beltlab.accounts.roles import add_as_operator
from beltlab.accounts.tokens import issue_token
from estimators.errors import BadInput
from tests.organisation_pages import PASSWORD, invite, log, shown_once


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
    assert Membership.objects.get().role == "owner"
    assert not log()
    add_member("second@example.org", Role.OWNER)
    assert owner.post(url, {"role": "viewer"}).url == "/account/"
    assert owner.get("/organisation/").status_code == 403


def test_removal_ends_access_and_the_persons_invitations_at_once(site):
    manager = site.browser(Role.MANAGER)
    link = shown_once(invite(manager))
    site.browser().post(f"/organisation/members/{Membership.objects.earliest('pk').pk}/remove/")
    assert manager.get("/").status_code == 403
    assert Client().get(link).status_code == 404
    assert "no organisation" in manager.get("/account/").text


def test_a_token_is_shown_once_notes_its_use_and_can_be_revoked(site):
    owner = site.browser()
    url = "/organisation/tokens/"
    assert "one plant only" in owner.post(url, {"name": "Camera", "role": "device"}).text
    secret = shown_once(owner.post(url, {"name": "LIMS", "role": "lab"}))
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    assert "Never" in owner.get(url).text
    assert api.get("/api/v1/plants/").status_code == 200
    assert not re.search(f"Never|{secret}", owner.get(url).text + log())
    owner.post(f"{url}{Token.objects.get().pk}/revoke/")
    assert api.get("/api/v1/plants/").status_code == 401
    assert "Made the token 'LIMS'" in log()
    assert "Revoked the token 'LIMS'" in log()
