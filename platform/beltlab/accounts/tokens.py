"""Bearer tokens for the API."""

import hashlib
import secrets

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant, Role, Token


def issue_token(name: str, role: Role, plant: Plant | None = None) -> str:
    secret = f"blt_{secrets.token_urlsafe(32)}"
    Token.objects.create(name=name, role=role, plant=plant, sha256=_digest(secret))
    return secret


def access_of_token(secret: str) -> Access | None:
    tokens = Token.across_tenants.select_related("organisation")
    token = tokens.filter(sha256=_digest(secret)).first()
    return Access(token.organisation, [token], f"token '{token.name}'") if token else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
