"""Letting time pass for lumps and their alerts, without waiting."""

from django.db.models import F

from beltlab.alerts.models import Alert
from beltlab.estimates.lumps import end_quiet_alerts
from beltlab.estimates.models import Lump


def let_pass(duration):
    Lump.objects.update(found_at=F("found_at") - duration)
    Alert.objects.update(started_at=F("started_at") - duration)
    end_quiet_alerts()
