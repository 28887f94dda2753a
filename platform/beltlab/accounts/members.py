"""People, and their places in organisations."""

import secrets

from beltlab.accounts.access import Access
from beltlab.accounts.models import Membership, Plant, Role, User


def add_member(email: str, role: str, plant: Plant | None = None) -> tuple[User, bool]:
    """Set the person's role in the plant or the organisation. Return them, and if they are new.

    It is for the operator, who vouches for a new address. Everyone else invites.
    """
    user, is_new = User.objects.get_or_create(email=email.lower(), defaults={"verified": True})
    Membership.objects.update_or_create(user=user, plant=plant, defaults={"role": Role(role)})
    return user, is_new


def set_password(user: User, password: str | None = None) -> str:
    """Set the given password or a random one, and return it. That ends the user's sessions."""
    if not password:
        password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.save()
    return password


def organisation_ids_of(user: User) -> list[int]:
    """List the organisations in which the person has a role, in ascending order."""
    memberships = Membership.across_tenants.filter(user=user)
    return sorted(set(memberships.values_list("organisation", flat=True)))


def access_of_user(user: User, preferred_organisation_id: int | None) -> Access | None:
    """Give the person's rights in the preferred organisation, or else in their first one."""
    own = Membership.across_tenants.filter(user=user)
    memberships = list(own.select_related("organisation").order_by("pk"))
    if not memberships:
        return None
    organisations = {one.organisation_id: one.organisation for one in memberships}
    if preferred_organisation_id in organisations:
        chosen = organisations[preferred_organisation_id]
    else:
        chosen = memberships[0].organisation
    return Access(
        organisation=chosen,
        grants=[one for one in memberships if one.organisation == chosen],
        name=user.email,
        user=user,
        other_organisations=[other for other in organisations.values() if other != chosen],
    )
