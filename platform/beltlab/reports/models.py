"""Issued reports, and the schedules that issue them."""

from django.db import models
from django.db.models.fields.files import FieldFile
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import TenantModel
from beltlab.languages.catalogue import CODE_LENGTH, ENGLISH, LANGUAGES
from beltlab.streams.quantities import quantity_choices


class Report(TenantModel):
    """A document as it stood when it was issued. Its files never change."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, null=True, related_name="+")
    title = models.CharField(max_length=400)
    subtitle = models.TextField()
    issued_by = models.CharField(max_length=255)
    issued_at = models.DateTimeField()
    language = models.CharField(max_length=CODE_LENGTH, choices=LANGUAGES, default=ENGLISH)
    pdf = models.FileField(max_length=255)
    workbook = models.FileField(max_length=255)
    unmailed = models.JSONField(null=True, help_text="The addresses that still wait for it.")
    refused = models.JSONField(default=list, help_text="The addresses that will never get it.")

    class Meta(TenantModel.Meta):
        indexes = [
            models.Index(
                fields=["issued_at"], condition=models.Q(unmailed__isnull=False), name="unmailed"
            )
        ]

    def file(self, extension: str) -> FieldFile:
        if extension == "pdf":
            return self.pdf
        return self.workbook


class Schedule(TenantModel):
    """A report that is issued each day, week or month, on the one before."""

    PLANT = "plant"

    class Every(models.TextChoices):
        DAY = "day", _("Every day")
        WEEK = "week", _("Every Monday")
        MONTH = "month", _("On the first of each month")

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="+")
    against_lab = models.CharField(
        max_length=10,
        choices=quantity_choices,
        blank=True,
        help_text="Empty for the period's output.",
    )
    every = models.CharField(max_length=5, choices=Every)
    language = models.CharField(max_length=CODE_LENGTH, choices=LANGUAGES, default=ENGLISH)
    recipients = models.JSONField(default=list)
    made_by = models.CharField(max_length=255)
    due_at = models.DateTimeField(db_index=True)
