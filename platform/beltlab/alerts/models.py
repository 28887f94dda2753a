from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import TenantModel


class Alert(TenantModel):
    """One episode of something being wrong."""

    PLANT = "plant"

    class Kind(models.TextChoices):
        LIMITS = "limits", _("Out of limits")
        DRIFT = "drift", _("Drift against the lab")
        IMAGES = "images", _("Images have changed")
        SILENT = "silent", _("Silent camera")
        STORAGE = "storage", _("Storage is filling")

    plant = models.ForeignKey(Plant, models.CASCADE, null=True, related_name="alerts")
    kind = models.CharField(max_length=10, choices=Kind)
    subject = models.CharField(max_length=40, help_text="Tells one kind's episodes apart.")
    title = models.CharField(max_length=400)
    detail = models.TextField()
    path = models.CharField(max_length=255, help_text="Of the page that shows the evidence.")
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
