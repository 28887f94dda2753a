from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import Plant, User
from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.languages.messages import MessageField

OUTCOME_LENGTH = 255


class Alert(TenantModel):
    """One episode of something being wrong."""

    PLANT = "plant"

    class Kind(models.TextChoices):
        LIMITS = "limits", _("Out of limits")
        LUMP = "lump", _("Lump above the largest size")
        DRIFT = "drift", _("Drift against the lab")
        IMAGES = "images", _("Images have changed")
        SILENT = "silent", _("Silent camera")
        CAMERA = "camera", _("Bad picture")
        STORAGE = "storage", _("Storage is filling")
        OUTLINES = "outlines", _("Better outlines")
        MODEL = "model", _("Damaged model")

    plant = models.ForeignKey(Plant, models.CASCADE, null=True, related_name="alerts")
    kind = models.CharField(max_length=10, choices=Kind)
    subject = models.CharField(max_length=40, help_text="Tells one kind's episodes apart.")
    title = models.CharField(max_length=400)
    detail = models.TextField()
    """These two are in English, for programs."""
    title_message = MessageField(null=True)
    detail_message = MessageField(null=True)
    """The same for people, in any language. An alert of Beltlab 0.1 has neither."""
    path = models.CharField(max_length=255, help_text="Of the page that shows the evidence.")
    frame = models.ForeignKey(
        "frames.Frame", models.SET_NULL, null=True, related_name="+", help_text="Its photo."
    )
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.CharField(max_length=255, blank=True)

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "kind", "subject"],
                condition=models.Q(ended_at=None),
                name="one_episode",
            )
        ]
        indexes = [models.Index(fields=["organisation", "started_at"])]

    @property
    def shown_title(self) -> str:
        return str(self.title_message or self.title)

    @property
    def shown_detail(self) -> str:
        return str(self.detail_message or self.detail)

    @property
    def photo_url(self) -> str | None:
        """The address at which the API serves its photo, if it has a frame."""
        if self.frame_id is None:
            return None
        return settings.PUBLIC_URL + reverse("api:alert-photo", args=[self.pk])


class Subscription(TenantModel):
    """The kinds of alert that a person has chosen to get by mail. Without one, the role decides."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kinds = models.JSONField(default=list)

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["organisation", "user"], name="one_subscription")
        ]


class Webhook(TenantModel):
    """An address that is told of one plant's alerts or, without a plant, of all."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, null=True, related_name="+")
    url = models.URLField(max_length=2000)
    secret = models.CharField(max_length=64, help_text="Kept as it is, since signing needs it.")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def host(self) -> str:
        """Its name in logs: the rest of the address is often a secret."""
        return urlsplit(self.url).netloc


class Delivery(TenantModel):
    """One event on its way to one person or one webhook."""

    class Event(models.TextChoices):
        STARTED = "alert.started", _("Started")
        ENDED = "alert.ended", _("Ended")
        TEST = "test", _("Test")

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Given up")

    key = models.UUIDField(default=uuid4, help_text="Lets a receiver tell a repeat.")
    event = models.CharField(max_length=20, choices=Event)
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")
    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="deliveries")
    email = models.EmailField(blank=True)
    body = models.TextField(blank=True, help_text="For a webhook; the same in every attempt.")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    due_at = models.DateTimeField(default=timezone.now, help_text="Of the next attempt.")
    created_at = models.DateTimeField(auto_now_add=True)


class Attempt(Record):
    """One try at a delivery."""

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    outcome = models.CharField(max_length=OUTCOME_LENGTH)

    class Meta(Record.Meta):
        ordering = ["pk"]
