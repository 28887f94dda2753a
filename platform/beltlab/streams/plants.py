"""A plant's settings and shifts."""

from collections.abc import Sequence
from datetime import time
from itertools import pairwise
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.events import CalendarChanged, announce
from beltlab.streams.models import Shift
from estimators.errors import BadInput

MINUTES_A_DAY = 24 * 60


@transaction.atomic
def change_plant(plant: Plant, settings: dict[str, Any], shifts: Sequence[Shift], by: str) -> None:
    """With another time zone or other shifts, the past is grouped anew."""
    _check(shifts := sorted(shifts, key=lambda shift: shift.starts))
    plant.lock()
    before = plant.time_zone, list(plant.shifts.order_by("starts").values_list("starts", "ends"))
    Plant.objects.filter(pk=plant.pk).update(**settings)
    plant.shifts.all().delete()
    for shift in shifts:
        shift.plant = plant
        shift.save()
    audit(by, f"Changed the settings of {plant}.", plant.pk)
    if before != (settings["time_zone"], [(shift.starts, shift.ends) for shift in shifts]):
        announce(CalendarChanged(list(plant.streams.values_list("pk", flat=True))))


def _check(shifts: Sequence[Shift]) -> None:
    def minutes(start: time, end: time) -> int:
        return (60 * (end.hour - start.hour) + end.minute - start.minute) % MINUTES_A_DAY

    for shift, following in pairwise([*shifts, *shifts[:1]] if shifts[1:] else ()):
        if (minutes(shift.starts, shift.ends) or MINUTES_A_DAY) > minutes(
            shift.starts, following.starts
        ):
            raise BadInput(
                _("The shifts {one} and {other} overlap.").format(
                    one=shift.name, other=following.name
                )
            )
