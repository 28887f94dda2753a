from zoneinfo import ZoneInfo, available_timezones

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import ValidationError
from django.db import models

from beltlab.accounts.tenancy import Record, TenantModel

NAME_LENGTH = 100


class User(AbstractBaseUser):
    """A person. What they may do, and where, is in their memberships."""

    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "email"
    objects = BaseUserManager["User"]()


class Organisation(models.Model):
    """The tenant."""

    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    simulated = models.BooleanField(default=False, help_text="Its data comes from the simulator.")

    def __str__(self) -> str:
        return self.name


def validate_time_zone(name: str) -> None:
    if name not in available_timezones():
        raise ValidationError(f"'{name}' is no time zone. Give one like Europe/Berlin.")


class Plant(TenantModel):
    PLANT = "pk"

    name = models.CharField(max_length=NAME_LENGTH)
    time_zone = models.CharField(max_length=64, default="UTC", validators=[validate_time_zone])
    linear_sizes = models.BooleanField(
        default=False, help_text="D50 and its kin are interpolated on size, not on log size."
    )

    class Meta(TenantModel.Meta):
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["organisation", "name"], name="plant_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def interpolation(self) -> str:
        return "on size" if self.linear_sizes else "on log size"

    def lock(self) -> None:
        """Make others who lock this plant wait for the end of the current transaction."""
        Plant.objects.select_for_update(no_key=True).get(pk=self.pk)


class Role(models.TextChoices):
    OWNER = "owner"
    MANAGER = "manager"
    LAB = "lab"
    DATA_SCIENTIST = "data-scientist"
    VIEWER = "viewer"
    DEVICE = "device"


class Grant(TenantModel):
    """A role in one plant or, without a plant, in the whole organisation."""

    role = models.CharField(max_length=20, choices=Role)
    plant = models.ForeignKey(Plant, models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta(TenantModel.Meta):
        abstract = True


class Membership(Grant):
    user = models.ForeignKey(User, models.CASCADE)


class Token(Grant):
    """Only a hash is kept: the token itself is shown once."""

    name = models.CharField(max_length=2 * NAME_LENGTH)
    sha256 = models.CharField(max_length=64, unique=True)

    class Meta(Grant.Meta):
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(role=Role.DEVICE, plant=None), name="device_has_one_plant"
            )
        ]


class AuditEntry(Record):
    """Someone changed something that an owner may have to answer for."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, null=True, related_name="+")
    who = models.CharField(max_length=255)
    what = models.TextField()
