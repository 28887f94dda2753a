"""The demo's organisation: its accounts and plants, and their past, which the workers work on."""

import sys
from itertools import product
from time import sleep

from django.db import transaction
from django.utils import timezone

from beltlab.accounts.access import Access
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Membership, Organisation, Plant, Role
from beltlab.demo.feeding import BY
from beltlab.demo.history import WEEKS, send_week, simulate_week
from beltlab.demo.plants import PLANTS, DemoPlant, DemoProduct
from beltlab.jobs.models import Job, Queue
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.products.presets import quantity_of_preset
from beltlab.products.versions import write_limits
from beltlab.streams.models import Stream
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run

SHIFTS = (("Early", "06:00", "14:00"), ("Late", "14:00", "22:00"), ("Night", "22:00", "06:00"))
KEEP_GB = 0.1
LOOK_EVERY_S = 0.2


@transaction.atomic
def create_plants(organisation: Organisation) -> dict[str, int]:
    """Create the plants and their products. Returns each one's stream's id, by its name."""
    stream_ids = {}
    for demo in PLANTS:
        stream_ids[demo.name] = _create_plant_and_stream(demo).pk
        if demo.product:
            _create_product(organisation, demo.product)
    return stream_ids


def _create_plant_and_stream(demo: DemoPlant) -> Stream:
    plant = Plant.objects.create(name=demo.name, time_zone=demo.time_zone)
    for name, starts, ends in SHIFTS:
        plant.shifts.create(name=name, starts=starts, ends=ends)
    stream = create_stream(plant, demo.stream, [demo.quantity], "", demo.material, **demo.setup)
    stream.trains_itself = False  # Until its past is complete.
    stream.keep_gb = KEEP_GB
    stream.turnaround_days = 0
    stream.save()
    return stream


def _create_product(organisation: Organisation, made: DemoProduct) -> None:
    owner = Access(organisation, [Membership(role=Role.OWNER)], BY)
    quantity = quantity_of_preset(made.limits)
    source = "Made up for the demo"
    write_limits(made.name, quantity, made.limits, source, owner, made.largest_mm)


def play_past_weeks(stream_ids: dict[str, int]) -> None:
    """Send the first weeks, have a model trained on them, and send the weeks that test it."""
    now = timezone.now()
    streams = {name: Stream.objects.get(pk=pk) for name, pk in stream_ids.items()}
    say(f"Simulating {WEEKS} weeks in {len(PLANTS)} plants. This takes under a minute.")
    later = []
    for week, demo in product(range(1, WEEKS + 1), PLANTS):
        photos = simulate_week(demo, week)
        if week <= demo.trained_after_weeks:
            send_week(streams[demo.name], demo, week, photos, now)
        else:
            later.append((demo, week, photos))
    help_workers_finish()
    say("Training each stream's model on its first weeks.")
    for demo in PLANTS:
        start_run(streams[demo.name], demo.quantity, BY)
    help_workers_finish()

    say("Comparing the later weeks with the lab, and starting the belts.")
    for demo, week, photos in later:
        send_week(streams[demo.name], demo, week, photos, now)


def let_streams_train(stream_ids: dict[str, int]) -> None:
    training_ids = [stream_ids[demo.name] for demo in PLANTS if demo.trains_itself]
    Stream.objects.filter(pk__in=training_ids).update(trains_itself=True)


def help_workers_finish() -> None:
    """Do jobs beside the server's workers until none is left.

    Outlines and training stay with them, so this process never loads their networks.
    """
    worker = Worker()
    unfinished = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    while unfinished.exists():
        if worker.step([Queue.CPU]):
            continue
        # Jobs that gather requests start early, but only once there is nothing else to take.
        is_any_due = unfinished.filter(state=Job.State.QUEUED, due_at__lte=timezone.now()).exists()
        if is_any_due or not skip_waits():
            sleep(LOOK_EVERY_S)


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def fresh_passwords() -> dict[str, str]:
    """Give an account for each role a new password, and return those by address."""
    passwords = {}
    for role in Role:
        if role == Role.DEVICE:
            continue
        user, _is_new = add_member(f"{role}@demo.example", role)
        passwords[user.email] = set_password(user)
    return passwords
