"""The photo that an alert shows."""

from beltlab.alerts.models import Alert
from estimators.imaging.drawing import picture

SIDE_PX = 1400


def photo_of(alert: Alert) -> bytes | None:
    """Make a JPEG of the alert's frame, if it has one and its image is on the server."""
    if alert.frame is None or not alert.frame.image:
        return None
    return picture(alert.frame.pixels(), SIDE_PX)
