"""Whose turn it is: the most urgent work first, but nobody waits for ever."""

import time

from django.db.models import QuerySet

from beltlab.jobs.models import Job

FAIR_TURN_EVERY = 4
"""Every so many batches, the next tenant gets one, however little urgent its work is."""
LONG_BATCH_S = 0.25
"""After a longer batch, its tenant gives way to the others for as long as it took."""
GIVES_WAY_AT_MOST_S = 30
"""An outage can stretch a batch, which is not its tenant's doing."""


class Turns:
    """One worker's memory of whom it served last."""

    def __init__(self) -> None:
        self._batches = 0
        self._last_urgent_tenant = 0
        self._last_fair_tenant = 0
        self._last_lanes: dict[int, int] = {}
        self._tenant_giving_way = 0
        self._gives_way_until_s = 0.0

    def note_batch(self, organisation_id: int, took_s: float) -> None:
        """By turns alone, each quick batch of one tenant would wait for a slow one of another."""
        until_s = time.monotonic() + min(took_s, GIVES_WAY_AT_MOST_S)
        if took_s > LONG_BATCH_S and until_s > self._gives_way_until_s:
            self._tenant_giving_way = organisation_id
            self._gives_way_until_s = until_s

    def next_of(self, due: QuerySet[Job]) -> Job | None:
        """Pick the job that starts the next batch. Tenants take turns, and so do their lanes."""
        most_urgent = due.order_by("priority").first()
        if most_urgent is None:
            return None
        due, most_urgent = self._without_tenant_giving_way(due, most_urgent)
        self._batches += 1
        if self._batches % FAIR_TURN_EVERY == 0:
            job = _next_after(due, "organisation_id", self._last_fair_tenant, "priority")
            job = job or most_urgent
            self._last_fair_tenant = job.organisation_id
        else:
            as_urgent = due.filter(priority=most_urgent.priority)
            job = _next_after(as_urgent, "organisation_id", self._last_urgent_tenant)
            job = job or most_urgent
            self._last_urgent_tenant = job.organisation_id

        own = due.filter(organisation=job.organisation_id, priority=job.priority)
        last_lane = self._last_lanes.get(job.organisation_id, -1)
        job = _next_after(own, "lane", last_lane, "pk") or job
        self._last_lanes[job.organisation_id] = job.lane
        return job

    def _without_tenant_giving_way(
        self, due: QuerySet[Job], most_urgent: Job
    ) -> tuple[QuerySet[Job], Job]:
        """Narrow the choice to the other tenants, if one of them has work that is as urgent."""
        if time.monotonic() > self._gives_way_until_s:
            return due, most_urgent
        of_others = due.exclude(organisation=self._tenant_giving_way)
        as_urgent = of_others.filter(priority=most_urgent.priority)
        their_job = as_urgent.order_by("organisation_id").first()
        if their_job is None:
            return due, most_urgent
        return of_others, their_job


def _next_after(jobs: QuerySet[Job], field: str, last: int, *then_by: str) -> Job | None:
    """Give the first job whose field is above `last`, or else start again from the lowest."""
    ordered = jobs.order_by(field, *then_by)
    return ordered.filter(**{f"{field}__gt": last}).first() or ordered.first()
