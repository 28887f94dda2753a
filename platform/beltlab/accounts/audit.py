"""The audit log."""

from beltlab.accounts.members import organisation_ids_of
from beltlab.accounts.models import AuditEntry, User
from beltlab.accounts.tenancy import tenant

OPERATOR = "the operator"
"""Who acts in a command that is typed on the server."""


def audit(who: str, what: str, plant_id: int | None = None) -> None:
    """Add an entry, in the transaction of the change. `what` is a sentence in the past tense."""
    AuditEntry.objects.create(who=who, what=what, plant_id=plant_id)


def audit_account(user: User, what: str, who: str = "") -> None:
    """Add an entry in each organisation that the account opens, and in none of the others."""
    for organisation_id in organisation_ids_of(user):
        with tenant(organisation_id):
            audit(who or user.email, what)
