"""Bearer tokens for the API."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant, Role, Token
from estimators.errors import BadInput

USE_NOTED_EVERY = timedelta(minutes=1)
"""A write with each request would double a camera's."""


def issue_token(name: str, role: Role, plant: Plant | None = None, by: str = "") -> str:
    """Make a token without asking for any right, and return its secret.

    With `by`, the audit log names them as its maker.
    """
    secret = f"blt_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        name=name, role=role, plant=plant, sha256=digest(secret), created_by=by
    )
    if by:
        audit(by, f"Made the token '{name}', as {token.place}.", token.plant_id)
    return secret


@transaction.atomic
def make_token(access: Access, name: str, role: Role, plant: Plant | None) -> str:
    """Make a token for someone who may give its role, and return its secret."""
    access.require_grant(role, plant.pk if plant else None)
    if role == Role.DEVICE and plant is None:
        raise BadInput(_("A device's token reaches one plant only. Choose the plant."))
    return issue_token(name, role, plant, access.name)


@transaction.atomic
def revoke_token(access: Access, token: Token) -> None:
    access.require_grant(token.role, token.plant_id)
    end_token(token, access.name)


def end_token(token: Token, who: str) -> None:
    """Revoke it without asking for any right."""
    token.delete()
    audit(who, f"Revoked the token '{token.name}', {token.place}.", token.plant_id)


def access_of_token(secret: str) -> Access | None:
    """Give the rights of the token with that secret, and note its use."""
    matching = Token.across_tenants.filter(sha256=digest(secret))
    token = matching.select_related("organisation").first()
    if token is None:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY:
        matching.update(last_used_at=now)
    return Access(token.organisation, [token], f"token '{token.name}'")


def digest(secret: str) -> str:
    """Hash a token or an invitation's key, as the database keeps it."""
    return hashlib.sha256(secret.encode()).hexdigest()
