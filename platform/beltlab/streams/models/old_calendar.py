from django.db import models

from beltlab.accounts.tenancy import TenantModel
from beltlab.streams.models.stream import Stream


class OldCalendar(TenantModel):
    """A part of a stream's past that is still grouped as before a change of time zone or shifts.

    It starts where the one before it ends. See `streams/calendars.py`.
    """

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="old_calendars")
    time_zone = models.CharField(max_length=64, blank=True, help_text="Empty if it is not known.")
    ends_at = models.DateTimeField()
