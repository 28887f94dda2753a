"""Plays the demo's history through intake, lab import, jobs and training, as a plant would."""

from collections.abc import Callable
from datetime import datetime, timedelta

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.utils import timezone
from rich.console import Console
from rich.progress import Progress

from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Organisation, Plant, Role
from beltlab.accounts.tenancy import tenant
from beltlab.demo.plants import PLANTS, DemoPlant, Shot
from beltlab.frames.intake import receive
from beltlab.jobs.kinds import hurry
from beltlab.jobs.worker import Worker
from beltlab.lab.importing import Delivery, import_file
from beltlab.streams.models import Material, Stream
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run

ORGANISATION = "Demo Recycling"
WEEKS = 4
FRAMES_A_WEEK = 21
"""Three a day, of which every second one goes to the lab."""
TRAINED_AFTER_WEEKS = 2
LAST_MINUTE_FRAMES = 30
"""A film belt also streams, so that it has a mass flow to show."""


def fill() -> None:
    organisation = Organisation.objects.create(name=ORGANISATION, simulated=True)
    start = timezone.now() - timedelta(weeks=WEEKS)
    console = Console(stderr=True)
    console.print(f"Simulating {WEEKS} weeks in {len(PLANTS)} plants. This takes about a minute.")
    with tenant(organisation.pk), Progress(console=console, transient=True) as progress:
        bar = progress.add_task("Frames", total=len(PLANTS) * WEEKS * FRAMES_A_WEEK)
        for seed, demo in enumerate(PLANTS):
            _play(demo, np.random.default_rng(seed), start, lambda: progress.advance(bar))
            console.print(f"  {seed + 1} of {len(PLANTS)}: {demo.name} is ready.")


def fresh_passwords() -> dict[str, str]:
    """One account for each role."""
    with tenant(Organisation.objects.get(name=ORGANISATION).pk):
        users = [
            add_member(f"{role}@demo.example", role)[0] for role in Role if role != Role.DEVICE
        ]
    return {user.email: set_password(user) for user in users}


def _play(
    demo: DemoPlant, rng: np.random.Generator, start: datetime, advance: Callable[[], None]
) -> None:
    stream, worker = _create(demo), Worker()
    for week in range(WEEKS):
        rows = [f"sample,{demo.lab_header}"]
        for number in range(week * FRAMES_A_WEEK + 1, (week + 1) * FRAMES_A_WEEK + 1):
            when = number / (WEEKS * FRAMES_A_WEEK)
            shot, code = demo.camera(rng, when), f"S{number:03}" if number % 2 else ""
            time = start + timedelta(weeks=when * WEEKS, minutes=-rng.uniform(70, 120))
            receive(stream, _photo(shot, f"simulated-{number:03}.jpg"), time, code)
            rows += [f"{code},{row}" for row in shot.lab_rows if code]
            advance()
        sheet = ContentFile("\n".join(rows).encode(), f"simulated-week-{week + 1}.csv")
        import_file(stream.plant, sheet, Delivery("the simulator"))
        if week + 1 == TRAINED_AFTER_WEEKS:
            start_run(stream, demo.quantity, "the simulator")
        if week + 1 == WEEKS and demo.quantity == "mass":
            for second in range(0, 2 * LAST_MINUTE_FRAMES, 2):
                time = start + timedelta(weeks=WEEKS, seconds=-second)
                receive(stream, _photo(demo.camera(rng, 1), f"simulated-live-{second}.jpg"), time)
        while worker.step() or hurry():
            pass


def _photo(shot: Shot, name: str) -> ContentFile[bytes]:
    _, jpeg = cv2.imencode(".jpg", shot.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])
    return ContentFile(jpeg.tobytes(), name)


def _create(demo: DemoPlant) -> Stream:
    plant = Plant.objects.create(name=demo.name, time_zone=demo.time_zone)
    stream = create_stream(plant, demo.stream, [demo.quantity], **demo.setup)
    stream.material, _ = Material.objects.get_or_create(name=demo.material)
    stream.save()
    return stream
