"""Whose turn it is: the most urgent work first, but nobody waits for ever."""

from django.db.models import QuerySet

from beltlab.jobs.models import Job

PATIENCE = 4
"""Every so many batches, the next tenant gets one, however little urgent its work is."""


class Turns:
    def __init__(self) -> None:
        self._batches = self._tenant = self._patient_tenant = 0
        self._lanes: dict[int, int] = {}

    def next_of(self, due: QuerySet[Job]) -> Job | None:
        """Equally urgent tenants take turns, and so do a tenant's lanes."""
        if (most_urgent := due.order_by("priority").first()) is None:
            return None
        self._batches += 1
        if self._batches % PATIENCE:
            head = _after(
                due.filter(priority=most_urgent.priority), "organisation_id", self._tenant
            )
            self._tenant = head.organisation_id if head else 0
        else:
            head = _after(due, "organisation_id", self._patient_tenant, "priority")
            self._patient_tenant = head.organisation_id if head else 0
        head = head or most_urgent
        own = due.filter(organisation=head.organisation_id, priority=head.priority)
        head = _after(own, "lane", self._lanes.get(head.organisation_id, -1), "pk") or head
        self._lanes[head.organisation_id] = head.lane
        return head


def _after(jobs: QuerySet[Job], field: str, last: int, *then: str) -> Job | None:
    ordered = jobs.order_by(field, *then)
    return ordered.filter(**{f"{field}__gt": last}).first() or ordered.first()
