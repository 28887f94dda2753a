"""The audit log."""

from beltlab.accounts.models import AuditEntry


def audit(who: str, what: str, plant_id: int | None = None) -> None:
    """Call it in the transaction that makes the change. `what` is a sentence in the past tense."""
    AuditEntry.objects.create(who=who, what=what, plant_id=plant_id)
