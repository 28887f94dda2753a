"""Changing and removing people's roles."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import OPERATOR, audit
from beltlab.accounts.invitations import still_open, withdraw
from beltlab.accounts.members import add_member
from beltlab.accounts.models import Invitation, Membership, Organisation, Plant, Role, User
from beltlab.accounts.tenancy import current_tenant
from estimators.errors import BadInput


def set_role(access: Access, user: User, role: Role, plant: Plant | None) -> None:
    """For someone who is in the organisation already."""
    access.require_grant(role, plant.pk if plant else None)
    with _changing(user.email, access.name):
        if held := Membership.objects.filter(user=user, plant=plant).first():
            access.require_grant(held.role, held.plant_id)
        _give(user.email, role, plant, access.name)


def remove(access: Access, membership: Membership) -> None:
    email = membership.user.email
    with _changing(email, access.name):
        for held in Membership.objects.filter(pk=membership.pk):
            access.require_grant(held.role, held.plant_id)
            held.delete()
            audit(access.name, f"Removed {email} as {held.place}.", held.plant_id)


def add_as_operator(email: str, role: str, plant: Plant | None) -> tuple[User, bool]:
    email = email.lower()
    in_doubt = User.objects.filter(email=email, verified=False)
    if in_doubt.exists() and not Membership.objects.filter(user__email=email).exists():
        raise BadInput(
            f"The password of {email} was set through a link that was passed on by hand, so the "
            "account may not be theirs. Run 'reset-password' for it first, or invite them."
        )
    with _changing(email, OPERATOR):
        return _give(email, role, plant, OPERATOR)


def _give(email: str, role: str, plant: Plant | None, who: str) -> tuple[User, bool]:
    given = Membership(role=role, plant=plant)
    audit(who, f"Made {email} {given.place}.", given.plant_id)
    return add_member(email, role, plant)


@contextmanager
def _changing(email: str, who: str) -> Iterator[None]:
    """Undoes a change that leaves no owner, and ends the invitations that it leaves unbacked."""
    with transaction.atomic():
        # Locked, or two owners could remove each other at the same moment.
        organisation = Organisation.objects.select_for_update(no_key=True).get(pk=current_tenant())
        owners = Membership.objects.filter(role=Role.OWNER, plant=None, user__is_active=True)
        had_owner = owners.exists()
        yield
        if had_owner and not owners.exists():
            raise BadInput(_("This is the last owner of all plants. Appoint another first."))
        left = Access(organisation, list(Membership.objects.filter(user__email=email)), email)
        for invitation in still_open(Invitation.objects.filter(invited_by=email)):
            if not left.may_grant(invitation.role, invitation.plant_id):
                withdraw(invitation, who)
