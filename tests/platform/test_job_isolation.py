"""Every kind of job, run in one tenant on the rows of another."""

from contextlib import contextmanager, suppress

from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.utils import timezone

from beltlab.accounts.models import Organisation
from beltlab.accounts.tenancy import TenancyError
from beltlab.backups.ownership import tenant_rows
from beltlab.estimates.models import Estimate
from beltlab.jobs.kinds import JOB_KINDS
from beltlab.jobs.models import JobList
from beltlab.lab.models import Posting
from tests.furnished import furnish

JOBS_BY_SUBJECT = {
    "frames": (
        "estimate",
        "outline",
        "estimate late",
        "outline late",
        "estimate again",
        "outline again",
        "compare frame",
        "withdraw",
    ),
    "streams": (
        "catch up",
        "catch up on all",
        "roll up",
        "roll up more",
        "regroup",
        "retain",
        "measure and retain",
        "thin",
        "assess",
        "assess news",
        "watch",
        "match again",
        "renew outlines",
        "follow scale",
        "learn from scale",
    ),
    "estimates": ("withdraw misread",),
    "lumps": ("follow lump",),
    "job-lists": ("unpack",),
    "organisations": ("erase",),
    "batches": ("judge", "judge later"),
    "samples": ("compare", "compare window", "compare later", "measure sample"),
    "postings": ("clear posting",),
    "deliveries": ("mail alert", "mail alert later", "call webhook", "call webhook later"),
    "training-runs": ("train", "end run"),
    "models": ("replay", "try model", "restore curves"),
    "statuses": ("review",),
    "reprocessings": ("reprocess",),
    "schedules": ("issue report",),
    "reports": ("mail report",),
}


def rows_of(site):
    return [list(rows.order_by("pk").values()) for rows in tenant_rows(site.organisation.pk)]


@contextmanager
def as_a_job_of(site):
    """Let the block fail for want of its subject, as such a job should."""
    with site.scope(), suppress(ObjectDoesNotExist, TenancyError), transaction.atomic():
        yield


def test_the_table_knows_every_kind_of_job():
    in_table = [name for names in JOBS_BY_SUBJECT.values() for name in names]
    assert sorted(in_table) == sorted(JOB_KINDS)


def test_a_job_of_another_tenant_cannot_touch_its_subject(site, outsider):
    ids = furnish(site)
    ids["estimates"] = Estimate.objects.earliest("pk").pk
    ids["job-lists"] = JobList.objects.create(kind="watch", lane=0, subject_ids=[site.belt.pk]).pk
    ids["lumps"] = site.belt.lumps.create(
        frame_id=ids["frames"],
        batch_id=ids["batches"],
        alert_id=ids["alerts"],
        size_mm=90,
        limit_mm=60,
        is_late=False,
    ).pk
    Organisation.objects.filter(pk=site.organisation.pk).update(closed_at=timezone.now())
    ids["postings"] = Posting.objects.create(plant=site.plant).pk
    our_rows = rows_of(site)
    their_rows = rows_of(outsider)
    for subject, names in JOBS_BY_SUBJECT.items():
        for name in names:
            with as_a_job_of(outsider):
                commit = JOB_KINDS[name].work([ids[subject]])
                commit()
            with as_a_job_of(outsider):
                JOB_KINDS[name].give_up(ids[subject])
    assert rows_of(site) == our_rows
    assert rows_of(outsider) == their_rows
