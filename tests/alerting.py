"""Raising an alert, and seeing how its deliveries go."""

from beltlab.alerts.episodes import start_episode
from beltlab.alerts.models import Alert, Attempt
from beltlab.jobs.worker import Worker


def raise_alert(plant, kind="limits", title="Too coarse"):
    plant_id = plant.pk if plant else None
    start_episode(kind, title[:40], plant_id, title, "At 8 mm.", "/streams/1/")
    return Alert.objects.latest("pk")


def do_due_jobs():
    """Work like `drain`, but leave the retries waiting."""
    while Worker().step():
        pass


def attempt_outcomes():
    return list(Attempt.objects.values_list("outcome", flat=True))
