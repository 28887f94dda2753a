from typing import ClassVar, Self
from zoneinfo import ZoneInfo, available_timezones

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.tenancy import M, Record, TenantManager, TenantModel
from beltlab.languages.catalogue import CODE_LENGTH, ENGLISH

NAME_LENGTH = 100


class User(AbstractBaseUser):
    """A person. What they may do, and where, is in their memberships."""

    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    verified = models.BooleanField(
        default=False,
        help_text="A mail, the OIDC provider or the operator vouches that the address is theirs.",
    )
    language = models.CharField(
        max_length=CODE_LENGTH, blank=True, default="", help_text="Empty until they choose one."
    )
    browser_language = models.CharField(
        max_length=CODE_LENGTH, default=ENGLISH, help_text="At their last sign-in."
    )

    USERNAME_FIELD = "email"
    objects = BaseUserManager["User"]()


class _OpenOrganisations(models.Manager["Organisation"]):
    def get_queryset(self) -> "models.QuerySet[Organisation]":
        return super().get_queryset().filter(closed_at=None)


class Organisation(models.Model):
    """The tenant. One that is closed is in no query, unless that starts from `including_closed`."""

    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    simulated = models.BooleanField(default=False, help_text="Its data comes from the simulator.")
    closed_at = models.DateTimeField(
        null=True, editable=False, help_text="Since then it is being deleted."
    )

    objects: ClassVar[models.Manager["Organisation"]] = _OpenOrganisations()
    including_closed: ClassVar[models.Manager["Organisation"]] = models.Manager()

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
        return gettext("on size") if self.linear_sizes else gettext("on log size")

    def lock(self) -> None:
        """Make others who lock this plant wait for the end of the current transaction."""
        Plant.objects.select_for_update(no_key=True).get(pk=self.pk)


class Role(models.TextChoices):
    OWNER = "owner", _("Owner")
    MANAGER = "manager", _("Manager")
    LAB = "lab", _("Lab")
    DATA_SCIENTIST = "data-scientist", _("Data scientist")
    VIEWER = "viewer", _("Viewer")
    DEVICE = "device", _("Device")


class _GrantsOfOpenOrganisations(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(organisation__closed_at=None)


class Grant(TenantModel):
    """A role in one plant or, without a plant, in the whole organisation."""

    PLANT = "plant"

    objects: ClassVar[TenantManager[Self]] = TenantManager()  # The first is the default.
    # Every way in starts from here, so nobody gets into an organisation that is closed.
    across_tenants: ClassVar[models.Manager[Self]] = _GrantsOfOpenOrganisations()

    role = models.CharField(max_length=20, choices=Role)
    plant = models.ForeignKey(Plant, models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta(TenantModel.Meta):
        abstract = True

    @property
    def place(self) -> str:
        """The role and the plant, as the audit log words them."""
        return f"{self.role} in {self.plant or 'all plants'}"


class Membership(Grant):
    user = models.ForeignKey(User, models.CASCADE)


class Invitation(Grant):
    """A role that waits for someone to follow a link. Only a hash of the link's key is kept."""

    email = models.EmailField(db_index=True)
    sha256 = models.CharField(max_length=64, unique=True)
    invited_by = models.CharField(max_length=255)
    mailed = models.BooleanField(default=False, help_text="The inviter never saw the link.")
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True, help_text="When it was accepted or revoked.")


class Token(Grant):
    """A program's role, for the API. Only a hash is kept: the token itself is shown once."""

    name = models.CharField(max_length=2 * NAME_LENGTH)
    sha256 = models.CharField(max_length=64, unique=True)
    created_by = models.CharField(max_length=255, blank=True)
    last_used_at = models.DateTimeField(null=True, help_text="To within a minute.")

    class Meta(Grant.Meta):
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(role=Role.DEVICE, plant=None), name="device_has_one_plant"
            )
        ]


class AuditEntry(Record):
    """A change that an owner may have to answer for, and who made it."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, null=True, related_name="+")
    who = models.CharField(max_length=255)
    what = models.TextField()
