from django.db import models

from beltlab.accounts.models import NAME_LENGTH
from beltlab.accounts.tenancy import TenantModel


class Material(TenantModel):
    """What a camera looks at, such as one kind of scrap. An organisation's plants share it."""

    name = models.CharField(max_length=NAME_LENGTH)

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["organisation", "name"], name="material_name")
        ]

    def __str__(self) -> str:
        return self.name
