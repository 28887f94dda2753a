"""People, and their places in organisations."""

import secrets

from beltlab.accounts.access import Access
from beltlab.accounts.models import Membership, Plant, Role, User


def add_member(email: str, role: str, plant: Plant | None = None) -> tuple[User, bool]:
    """Set the person's role in the plant or the organisation. Also says whether they are new.

    It is for the operator, who vouches for a new address. Everyone else invites.
    """
    user, new = User.objects.get_or_create({"verified": True}, email=email.lower())
    Membership.objects.update_or_create(user=user, plant=plant, defaults={"role": Role(role)})
    return user, new


def set_password(user: User, password: str | None = None) -> str:
    """The given password, or a fresh one. Either ends the user's sessions."""
    password = password or secrets.token_urlsafe(12)
    user.set_password(password)
    user.save()
    return password


def access_of_user(user: User, preferred_organisation_id: int | None) -> Access | None:
    memberships = Membership.across_tenants.filter(user=user).select_related("organisation")
    memberships = memberships.order_by("pk")
    organisations = {m.organisation_id: m.organisation for m in memberships}
    if not organisations:
        return None
    chosen = organisations.get(preferred_organisation_id or 0) or memberships[0].organisation
    return Access(
        chosen,
        [membership for membership in memberships if membership.organisation == chosen],
        user.email,
        user,
        [other for other in organisations.values() if other != chosen],
    )
