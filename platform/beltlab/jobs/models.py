from django.db import models
from django.utils import timezone

from beltlab.accounts.tenancy import TenantModel


class Queue(models.TextChoices):
    CPU = "cpu"
    GPU = "gpu"
    TRAIN = "train"
    LARGE = "large"


class Job(TenantModel):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.CharField(max_length=40)
    subject_id = models.BigIntegerField(help_text="The row to work on; the kind says of what.")
    queue = models.CharField(max_length=10, choices=Queue)
    lane = models.BigIntegerField(default=0, help_text="A tenant's lanes, its streams, take turns.")
    pixels = models.PositiveIntegerField(
        db_default=0, default=0, help_text="Of the image that it may have to measure."
    )
    priority = models.SmallIntegerField(help_text="The lowest goes first.")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    due_at = models.DateTimeField(
        default=timezone.now,
        help_text="Queued: when it may start. Running: when its lease ends. Else: when it ended.",
    )
    attempts = models.SmallIntegerField(default=0)
    claim = models.UUIDField(null=True)
    error = models.TextField(blank=True)

    class Meta(TenantModel.Meta):
        indexes = [
            models.Index(fields=["state", "priority", "organisation", "lane", "id"]),
            models.Index(fields=["state", "organisation", "priority"]),
            models.Index(fields=["lane", "state", "kind"]),
            models.Index(fields=["state", "due_at"]),
        ]


class JobList(TenantModel):
    """Jobs that were asked for, but were too many to write in one transaction."""

    kind = models.CharField(max_length=40)
    lane = models.BigIntegerField()
    subject_ids = models.JSONField()


class WorkerPulse(models.Model):
    """When a worker on this queue was last known to be alive."""

    queue = models.CharField(max_length=10, choices=Queue, primary_key=True)
    seen_at = models.DateTimeField()


class Revision(TenantModel):
    """How often something that jobs work out has been written. See `revisions.py`."""

    topic = models.CharField(max_length=20)
    subject_id = models.BigIntegerField()
    number = models.BigIntegerField()

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["topic", "subject_id", "organisation"], name="same_revision"
            )
        ]
