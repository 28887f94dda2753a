from django.db import models

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.accounts.tenancy import TenantModel


class Shift(TenantModel):
    """A daily period in the plant's local time. One that ends before it starts passes midnight."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="shifts")
    name = models.CharField(max_length=NAME_LENGTH)
    starts = models.TimeField()
    ends = models.TimeField()
