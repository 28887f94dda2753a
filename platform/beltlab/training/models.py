from django.db import models

from beltlab.accounts.tenancy import TenantModel
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Material, QuantityName, Stream


class TrainingRun(TenantModel):
    PLANT = "stream__plant"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="training_runs")
    quantity = models.CharField(max_length=10, choices=QuantityName)
    material = models.ForeignKey(Material, models.PROTECT, null=True)
    recipe = models.CharField(max_length=20)
    started_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    message = models.TextField(blank=True)
    version = models.OneToOneField(ModelVersion, models.PROTECT, null=True)

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)
