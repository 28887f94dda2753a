"""Inviting people. An invitation gives a role to an account, and never opens one that exists."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.mail import can_mail_links, compose_mail, send_now
from beltlab.accounts.members import organisation_ids_of
from beltlab.accounts.models import Invitation, Membership, Plant, Role, User
from beltlab.accounts.tenancy import tenant
from beltlab.accounts.tokens import digest
from estimators.errors import BadInput

VALID_FOR = timedelta(days=7)
MOST_AN_HOUR = 100
"""One tenant must not make the server's mail look like spam."""


def still_open(invitations: QuerySet[Invitation]) -> QuerySet[Invitation]:
    """Keep those that are not accepted, revoked or expired."""
    valid = invitations.filter(closed_at=None, expires_at__gt=timezone.now())
    return valid.select_related("organisation", "plant").order_by("pk")


def waiting_for(email: str) -> QuerySet[Invitation]:
    """Select the open invitations of all organisations to that address."""
    return still_open(Invitation.across_tenants.filter(email=email))


def with_key(key: str) -> Invitation | None:
    """Find the open invitation whose link has that key, in any organisation."""
    return still_open(Invitation.across_tenants.filter(sha256=digest(key))).first()


def invite(access: Access, email: str, role: Role, plant: Plant | None) -> str | None:
    """Invite someone by mail. If that cannot be done, return the link's path to pass on by hand.

    The inviter never sees a link that was mailed, so to hold it is proof of the address.
    """
    access.require_grant(role, plant.pk if plant else None)
    key = secrets.token_urlsafe(32)
    invitation = _create(access, email.lower(), role, plant, key)
    path = reverse("join", args=[key])
    if can_mail_links() and _mail(invitation, path):
        Invitation.objects.filter(pk=invitation.pk).update(mailed=True)
        return None
    return path


@transaction.atomic
def _create(access: Access, email: str, role: Role, plant: Plant | None, key: str) -> Invitation:
    """Store an invitation, in place of any that is open for the same person and plant."""
    now = timezone.now()
    if Membership.objects.filter(user__email=email, plant=plant).exists():
        raise BadInput(_("This person has a role there already. Change it in the list."))
    in_last_hour = Invitation.objects.filter(created_at__gt=now - timedelta(hours=1))
    if in_last_hour.count() >= MOST_AN_HOUR:
        raise BadInput(_("That is too many invitations in an hour. Try again later."))
    for earlier in still_open(Invitation.objects.filter(email=email, plant=plant)):
        revoke(access, earlier)
    invitation = Invitation.objects.create(
        email=email,
        role=role,
        plant=plant,
        sha256=digest(key),
        invited_by=access.name,
        expires_at=now + VALID_FOR,
    )
    audit(access.name, f"Invited {email} as {invitation.place}.", invitation.plant_id)
    return invitation


def _mail(invitation: Invitation, path: str) -> bool:
    """Mail the link, and tell whether the mail server took it."""
    words = {
        "inviter": invitation.invited_by,
        "organisation": invitation.organisation,
        "role": invitation.get_role_display(),
        "plant": invitation.plant or _("All plants"),
        "days": VALID_FOR.days,
    }
    message = compose_mail(
        invitation.email,
        _("Join %(organisation)s") % words,
        _("%(inviter)s invites you to %(organisation)s on Beltlab.") % words,
        _("Role: %(role)s (%(plant)s)") % words,
        f"{settings.PUBLIC_URL}{path}",
        _("The link works once, for %(days)d days.") % words,
    )
    return send_now(message)


@transaction.atomic
def revoke(access: Access, invitation: Invitation) -> None:
    access.require_grant(invitation.role, invitation.plant_id)
    withdraw(invitation, access.name)


def withdraw(invitation: Invitation, who: str) -> None:
    """Revoke it without asking for any right."""
    if _close(invitation):
        what = f"Revoked the invitation of {invitation.email} as {invitation.place}."
        audit(who, what, invitation.plant_id)


def accept_as_new(invitation: Invitation, password: str) -> User:
    """Make an account for the invited address, and accept the invitation with it."""
    hashed = make_password(password)  # Slow on purpose, so it is done before the transaction.
    with transaction.atomic():
        user, is_new = User.objects.get_or_create(email=invitation.email)
        if not is_new:
            raise BadInput(_("This link cannot set a password for this address. Sign in to join."))
        _join(invitation, user, hashed)
    return user


def needs_new_password(invitation: Invitation, user: User) -> bool:
    """Tell whether accepting would give more to whoever else may know the account's password.

    An unverified account's password was chosen through a link that an inviter had seen. It must
    open no other organisation, and must not come to count as verified.
    """
    if user.verified:
        return False
    return invitation.mailed or invitation.organisation_id not in organisation_ids_of(user)


def accept(invitation: Invitation, user: User, new_password: str = "") -> None:
    """Give the account its role. The caller has made sure that it is the visitor's own."""
    if user.email != invitation.email:
        raise BadInput(_("This invitation is for another address. Sign out first."))
    is_password_kept = not new_password or user.check_password(new_password)
    if is_password_kept and needs_new_password(invitation, user):
        raise BadInput(_("Choose a new password: someone else may know your present one."))
    _join(invitation, user, make_password(new_password) if new_password else "")


def _join(invitation: Invitation, user: User, hashed_password: str) -> None:
    """Use the invitation up. A new password, if there is one, ends the account's sessions."""
    with tenant(invitation.organisation_id), transaction.atomic():
        if not _close(invitation):
            raise BadInput(_("This invitation is no longer valid. Ask for a new one."))
        if hashed_password:
            user.password = hashed_password
            user.save(update_fields=["password"])
        # A role that they were given meanwhile stays: it might be that of the last owner.
        membership, _is_new = Membership.objects.get_or_create(
            user=user, plant=invitation.plant, defaults={"role": invitation.role}
        )
        if invitation.mailed:
            user.verified = True
            user.save(update_fields=["verified"])
        what = f"Joined as {membership.place}, invited by {invitation.invited_by}."
        audit(user.email, what, invitation.plant_id)


def _close(invitation: Invitation) -> bool:
    """Close it, and tell whether it was open. Of callers who race, only one is told so."""
    now = timezone.now()
    valid = Invitation.objects.filter(pk=invitation.pk, closed_at=None, expires_at__gt=now)
    return bool(valid.update(closed_at=now))
