"""The audit log."""

from beltlab.accounts.models import AuditEntry, Membership, User
from beltlab.accounts.tenancy import tenant

OPERATOR = "the operator"


def audit(who: str, what: str, plant_id: int | None = None) -> None:
    """Call it in the transaction that makes the change. `what` is a sentence in the past tense."""
    AuditEntry.objects.create(who=who, what=what, plant_id=plant_id)


def audit_account(user: User, what: str, who: str = "") -> None:
    """An account opens all of its organisations, so each is told, and none of the others."""
    memberships = Membership.across_tenants.filter(user=user)
    for organisation_id in set(memberships.values_list("organisation", flat=True)):
        with tenant(organisation_id):
            audit(who or user.email, what)
