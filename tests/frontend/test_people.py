"""Roles and tokens."""

import re

import pytest
from django.test import Client

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Invitation, Membership, Plant, Role, Token, User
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


def page_of(email):
    return f"/organisation/members/{Membership.objects.get(user__email=email).pk}/"


def roles_of(email):
    return set(Membership.objects.filter(user__email=email).values_list("role", "plant"))


def test_a_removed_person_cannot_come_back_by_an_earlier_invitation(site):
    add_member("leaver@example.org", Role.LAB, site.plant)
    leaver = Client()
    leaver.force_login(User.objects.get(email="leaver@example.org"))
    owner = site.browser()
    link = shown_once(invite(owner, "leaver@example.org", plant=Plant.objects.create(name="Two")))
    owner.post(f"{page_of('leaver@example.org')}remove/")
    assert leaver.post(link).status_code == 404
    assert not roles_of("leaver@example.org")


def test_saving_a_role_with_one_plant_takes_the_others_away(site):
    add_member("lab@example.org", Role.LAB)
    owner = site.browser()
    stale_page = page_of("lab@example.org")
    owner.post(stale_page, {"role": "lab", "plant": site.plant.pk})
    assert roles_of("lab@example.org") == {("lab", site.plant.pk)}
    assert owner.post(stale_page, {"role": "owner"}).status_code == 404

    owner.post(page_of("lab@example.org"), {"role": "viewer", "keep_present_role": "on"})
    assert roles_of("lab@example.org") == {("lab", site.plant.pk), ("viewer", None)}


def test_the_last_owner_cannot_be_moved_to_one_plant(site):
    owner = site.browser()
    url = f"/organisation/members/{Membership.objects.get().pk}/"
    assert "last owner" in owner.post(url, {"role": "owner", "plant": site.plant.pk}).text
    assert Membership.objects.get().plant is None


@pytest.mark.parametrize(("action", "fields"), [("remove/", {}), ("", {"role": "viewer"})])
def test_tokens_end_with_the_right_to_make_them_but_for_a_cameras(site, action, fields):
    manager = site.browser(Role.MANAGER)
    page = page_of(Membership.objects.get().user.email)
    for name, role in (("LIMS", "lab"), ("Camera 7", "device")):
        manager.post("/organisation/tokens/", {"name": name, "role": role, "plant": site.plant.pk})
    owner = site.browser()
    owner.post("/organisation/tokens/", {"name": "Reports", "role": "viewer"})
    assert re.findall("(LIMS|Camera 7|Reports) ·", owner.get(page).text) == ["LIMS", "Camera 7"]

    owner.post(page + action, fields)
    assert {token.name for token in Token.objects.all()} == {"Camera 7", "Reports"}
    assert "Revoked the token 'LIMS'" in log()
