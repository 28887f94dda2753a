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
from beltlab.streams.calendars import keep_old_calendar
from beltlab.streams.models import Shift
from estimators.errors import BadInput

MINUTES_A_DAY = 24 * 60


@transaction.atomic
def change_plant(plant: Plant, settings: dict[str, Any], shifts: Sequence[Shift], by: str) -> None:
    """Set fields of the plant, and replace its shifts.

    With another time zone or other shifts, the past is grouped anew.
    """
    shifts = sorted(shifts, key=lambda shift: shift.starts)
    _check_no_overlap(shifts)
    plant.lock()
    old_zone = Plant.objects.get(pk=plant.pk).time_zone
    old_hours = list(plant.shifts.order_by("starts").values_list("starts", "ends"))
    new_hours = [(shift.starts, shift.ends) for shift in shifts]

    Plant.objects.filter(pk=plant.pk).update(**settings)
    plant.shifts.all().delete()
    for shift in shifts:
        shift.plant = plant
        shift.save()

    audit(by, f"Changed the settings of {plant}.", plant.pk)
    if settings["time_zone"] != old_zone or new_hours != old_hours:
        streams = list(plant.streams.order_by("pk"))
        for stream in streams:
            keep_old_calendar(stream, old_zone)
        announce(CalendarChanged([stream.pk for stream in streams]))


def _check_no_overlap(in_order: Sequence[Shift]) -> None:
    if len(in_order) < 2:
        return
    # The day's last shift is followed by the next day's first.
    for shift, following in pairwise([*in_order, in_order[0]]):
        # One that ends when it starts lasts all day.
        length_minutes = _minutes_between(shift.starts, shift.ends) or MINUTES_A_DAY
        if length_minutes > _minutes_between(shift.starts, following.starts):
            message = _("The shifts {one} and {other} overlap.")
            raise BadInput(message.format(one=shift.name, other=following.name))


def _minutes_between(start: time, end: time) -> int:
    """Count forwards on the clock, over midnight if need be."""
    minutes = 60 * (end.hour - start.hour) + end.minute - start.minute
    return minutes % MINUTES_A_DAY
