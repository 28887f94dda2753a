"""Plays the demo's history through intake, lab import, jobs and training, as a plant would."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from time import sleep

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.utils import timezone
from rich.console import Console
from rich.progress import Progress

from beltlab.accounts.access import Access
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Membership, Organisation, Plant, Role
from beltlab.accounts.tenancy import tenant
from beltlab.demo.plants import PLANTS, DemoPhoto, DemoPlant
from beltlab.frames.intake import NotNow, receive
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.importing import LabUpload, import_file
from beltlab.products.limits import Limit
from beltlab.products.presets import quantity_of_preset
from beltlab.products.versions import write_limits
from beltlab.streams.models import ProductVersion, Stream
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run
from estimators.quantities import QUANTITIES

ORGANISATION = "Demo Recycling"
WEEKS = 4
FRAMES_A_WEEK = 14
"""Two a day, and the lab tests each one's material."""
TESTED_TWICE = 4
FRAMES = WEEKS * FRAMES_A_WEEK
TRAINED_AFTER_WEEKS = 2
LAST_HOURS_FRAMES, LAST_HOURS_EVERY = 60, timedelta(minutes=2)
"""A film belt also streams, so that it has a mass flow to show."""
LIVE_EVERY_S = 5
SHIFTS = (("Early", 6, 14), ("Late", 14, 22), ("Night", 22, 6))
BY = "the simulator"


def fill() -> None:
    organisation = Organisation.objects.create(name=ORGANISATION, simulated=True)
    start = timezone.now() - timedelta(weeks=WEEKS)
    console = Console(stderr=True)
    console.print(f"Simulating {WEEKS} weeks in {len(PLANTS)} plants. This takes about a minute.")
    simulator = ThreadPoolExecutor(1)
    with (
        tenant(organisation.pk),
        Progress(console=console, transient=True) as progress,
        ExitStack() as stack,
    ):
        stack.callback(simulator.shutdown, cancel_futures=True)
        bar = progress.add_task("Frames", total=len(PLANTS) * FRAMES)
        # The photos are made on one core while the other takes them in.
        shots = [
            simulator.map(partial(_shot, seed), range(1, FRAMES + 1)) for seed in range(len(PLANTS))
        ]
        for seed, demo in enumerate(PLANTS):
            _play(demo, shots[seed], start, lambda: progress.advance(bar))
            console.print(f"  {seed + 1} of {len(PLANTS)}: {demo.name} is ready.")


def fresh_passwords() -> dict[str, str]:
    """One account for each role."""
    with tenant(Organisation.objects.get(name=ORGANISATION).pk):
        users = [
            add_member(f"{role}@demo.example", role)[0] for role in Role if role != Role.DEVICE
        ]
    return {user.email: set_password(user) for user in users}


def _shot(plant: int, number: int) -> DemoPhoto:
    return PLANTS[plant].camera(np.random.default_rng([plant, number]), number / FRAMES)


def _play(
    demo: DemoPlant, shots: Iterator[DemoPhoto], start: datetime, advance: Callable[[], None]
) -> None:
    stream, worker, rng = _create(demo), Worker(), np.random.default_rng(0)
    product = demo.product and _limits(*demo.product)
    for week in range(WEEKS):
        tested = {}
        for number in range(week * FRAMES_A_WEEK + 1, (week + 1) * FRAMES_A_WEEK + 1):
            when = number / FRAMES
            shot, code = next(shots), f"S{number:03}"
            time = start + timedelta(weeks=when * WEEKS, minutes=-rng.uniform(420, 460))
            if (number - 1) % demo.frames_a_batch == 0 and product:
                _start_batch(
                    stream, product, number // demo.frames_a_batch, time - timedelta(minutes=30)
                )
            receive(stream, _photo(shot, f"simulated-{number:03}.jpg"), time, code)
            tested[code] = shot
            advance()
        _report(stream, demo, f"week-{week + 1}", tested)
        if week == 0:
            _report(stream, demo, "repeats", dict(islice(tested.items(), TESTED_TWICE)), "repeat")
        if week + 1 == TRAINED_AFTER_WEEKS:
            start_run(stream, demo.quantity, BY)
        if week + 1 == WEEKS and QUANTITIES[demo.quantity].is_mass:
            for back in range(LAST_HOURS_FRAMES):
                time = start + timedelta(weeks=WEEKS) - back * LAST_HOURS_EVERY
                receive(stream, _photo(demo.camera(rng, 1), f"simulated-flow-{back}.jpg"), time)
        while worker.step() or skip_waits():
            pass


def _report(
    stream: Stream, demo: DemoPlant, name: str, tested: dict[str, DemoPhoto], changed: str = ""
) -> None:
    rows = [f"{code},{row}" for code, shot in tested.items() for row in shot.test()]
    sheet = ContentFile(
        "\n".join([f"sample,{demo.lab_header}", *rows]).encode(), f"simulated-{name}.csv"
    )
    import_file(stream.plant, sheet, LabUpload(BY, changed=changed))


def keep_streaming() -> None:
    """The film belts run for as long as the demo does."""
    rng = np.random.default_rng()
    with tenant(Organisation.objects.get(name=ORGANISATION).pk):
        while True:
            for demo in (demo for demo in PLANTS if QUANTITIES[demo.quantity].is_mass):
                for stream in Stream.objects.filter(plant__name=demo.name, name=demo.stream):
                    with suppress(NotNow):
                        receive(
                            stream,
                            _photo(demo.camera(rng, 1), "simulated-live.jpg"),
                            timezone.now(),
                        )
            sleep(LIVE_EVERY_S)


def _limits(name: str, limits: list[Limit]) -> ProductVersion:
    owner = Access(Organisation.objects.get(name=ORGANISATION), [Membership(role=Role.OWNER)], BY)
    return write_limits(name, quantity_of_preset(limits), limits, "Made up for the demo", owner)


def _start_batch(stream: Stream, product: ProductVersion, number: int, time: datetime) -> None:
    """Backdated, which no user can do."""
    stream.batches.filter(ends_at=None).update(ends_at=time)
    stream.rollups.filter(ends_at=None).update(ends_at=time)
    name = f"{'Stockpile' if stream.adds_up else 'Melt'} {101 + number}"
    stream.batches.create(name=name, product=product, starts_at=time)


def _photo(shot: DemoPhoto, name: str) -> ContentFile[bytes]:
    _, jpeg = cv2.imencode(".jpg", shot.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])
    return ContentFile(jpeg.tobytes(), name)


def _create(demo: DemoPlant) -> Stream:
    plant = Plant.objects.create(name=demo.name, time_zone=demo.time_zone)
    for name, starts, ends in SHIFTS:
        plant.shifts.create(name=name, starts=f"{starts:02}:00", ends=f"{ends:02}:00")
    stream = create_stream(plant, demo.stream, [demo.quantity], "", demo.material, **demo.setup)
    stream.trains_itself, stream.keep_gb, stream.turnaround_days = demo.trains_itself, 0.2, 0
    stream.save()
    return stream
