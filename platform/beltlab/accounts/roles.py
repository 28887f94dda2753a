"""Changing and removing people's roles."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import OPERATOR, audit
from beltlab.accounts.invitations import still_open, withdraw
from beltlab.accounts.members import add_member
from beltlab.accounts.models import Invitation, Membership, Organisation, Plant, Role, Token, User
from beltlab.accounts.tenancy import current_tenant
from beltlab.accounts.tokens import end_token
from estimators.errors import BadInput


def set_role(access: Access, user: User, role: Role, plant: Plant | None) -> None:
    """Give a role to someone who is in the organisation already, in place of any held there."""
    with _changing_roles_of(user.email, access.name):
        _replace_role(access, user, role, plant)


def change(access: Access, membership: Membership, role: Role, plant: Plant | None) -> None:
    """Turn one of a person's roles into another, which may hold in another plant."""
    with _changing_roles_of(membership.user.email, access.name):
        if not Membership.objects.filter(pk=membership.pk).exists():
            raise BadInput(_("This role has been removed meanwhile."))
        _replace_role(access, membership.user, role, plant)
        if plant != membership.plant:
            _take_role(access, membership)


def remove(access: Access, membership: Membership) -> None:
    """Take a role away."""
    with _changing_roles_of(membership.user.email, access.name):
        _take_role(access, membership)


def add_as_operator(email: str, role: str, plant: Plant | None) -> tuple[User, bool]:
    """Give a role without an invitation. Return the person, and whether they are new."""
    email = email.lower()
    is_unverified = User.objects.filter(email=email, verified=False).exists()
    if is_unverified and not Membership.objects.filter(user__email=email).exists():
        raise BadInput(
            f"The password of {email} was set through a link that was passed on by hand, so the "
            "account may not be theirs. Run 'reset-password' for it first, or invite them."
        )
    with _changing_roles_of(email, OPERATOR):
        return _give_role(email, role, plant, OPERATOR)


def _replace_role(access: Access, user: User, role: Role, plant: Plant | None) -> None:
    access.require_grant(role, plant.pk if plant else None)
    held = Membership.objects.filter(user=user, plant=plant).first()
    if held:
        access.require_grant(held.role, held.plant_id)
    _give_role(user.email, role, plant, access.name)


def _take_role(access: Access, membership: Membership) -> None:
    """Delete the role, and end the invitations by which its holder could come back."""
    # Read again under the lock: it may have been changed or removed meanwhile.
    held = Membership.objects.filter(pk=membership.pk).first()
    if held is None:
        return
    access.require_grant(held.role, held.plant_id)
    email = held.user.email
    held.delete()
    audit(access.name, f"Removed {email} as {held.place}.", held.plant_id)
    for invitation in still_open(Invitation.objects.filter(email=email)):
        withdraw(invitation, access.name)


def _give_role(email: str, role: str, plant: Plant | None, who: str) -> tuple[User, bool]:
    given = Membership(role=role, plant=plant)
    audit(who, f"Made {email} {given.place}.", given.plant_id)
    return add_member(email, role, plant)


@contextmanager
def _changing_roles_of(email: str, who: str) -> Iterator[None]:
    """Undo a change that leaves no owner, and end what it leaves unbacked."""
    with transaction.atomic():
        # Locked, or two owners could remove each other at the same moment.
        organisation = Organisation.objects.select_for_update(no_key=True).get(pk=current_tenant())
        owners = Membership.objects.filter(role=Role.OWNER, plant=None, user__is_active=True)
        had_owner = owners.exists()
        yield
        if had_owner and not owners.exists():
            raise BadInput(_("This is the last owner of all plants. Appoint another first."))
        _end_unbacked_grants(organisation, email, who)


def _end_unbacked_grants(organisation: Organisation, maker: str, who: str) -> None:
    """End the person's invitations and tokens for roles that they could no longer give.

    A device's token stays, or a plant's cameras would stop when their fitter leaves.
    """
    memberships = list(Membership.objects.filter(user__email=maker))
    remaining = Access(organisation, memberships, maker)
    for invitation in still_open(Invitation.objects.filter(invited_by=maker)):
        if not remaining.may_grant(invitation.role, invitation.plant_id):
            withdraw(invitation, who)
    for token in Token.objects.filter(created_by=maker).exclude(role=Role.DEVICE):
        if not remaining.may_grant(token.role, token.plant_id):
            end_token(token, who)
