"""The demo's organisation: its history, its accounts, and the frames that go on arriving."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from time import sleep

import numpy as np
from django.utils import timezone
from rich.console import Console
from rich.progress import Progress

from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Organisation, Role
from beltlab.accounts.tenancy import tenant
from beltlab.demo.cameras import DemoPhoto
from beltlab.demo.history import FRAMES, WEEKS, PlantHistory
from beltlab.demo.plants import PLANTS, DemoPlant
from beltlab.frames.intake import NotNow, receive
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES

ORGANISATION = "Demo Recycling"
LIVE_EVERY_S = 5


def fill() -> None:
    """Create the organisation, and play each plant's history."""
    organisation = Organisation.objects.create(name=ORGANISATION, simulated=True)
    start = timezone.now() - timedelta(weeks=WEEKS)
    console = Console(stderr=True)
    console.print(f"Simulating {WEEKS} weeks in {len(PLANTS)} plants. This takes about a minute.")
    # The photos are made on one core while the other takes them in.
    simulator = ThreadPoolExecutor(1)
    try:
        photos_by_plant = [_start_simulating(simulator, index) for index in range(len(PLANTS))]
        with tenant(organisation.pk), Progress(console=console, transient=True) as progress:
            bar = progress.add_task("Frames", total=len(PLANTS) * FRAMES)
            for index, demo in enumerate(PLANTS):
                history = PlantHistory(demo, start)
                history.play(photos_by_plant[index], lambda: progress.advance(bar))
                console.print(f"  {index + 1} of {len(PLANTS)}: {demo.name} is ready.")
    finally:
        simulator.shutdown(cancel_futures=True)


def _start_simulating(simulator: ThreadPoolExecutor, plant_index: int) -> Iterator[DemoPhoto]:
    return simulator.map(partial(_simulate_photo, plant_index), range(1, FRAMES + 1))


def _simulate_photo(plant_index: int, number: int) -> DemoPhoto:
    rng = np.random.default_rng([plant_index, number])
    return PLANTS[plant_index].camera(rng, number / FRAMES)


def fresh_passwords() -> dict[str, str]:
    """Give an account for each role a new password, and return those by address."""
    passwords = {}
    with tenant(Organisation.objects.get(name=ORGANISATION).pk):
        for role in Role:
            if role == Role.DEVICE:
                continue
            user, _is_new = add_member(f"{role}@demo.example", role)
            passwords[user.email] = set_password(user)
    return passwords


def keep_streaming() -> None:
    """Send frames from the film belts for as long as the demo runs."""
    rng = np.random.default_rng()
    film_plants = [demo for demo in PLANTS if QUANTITIES[demo.quantity].is_mass]
    with tenant(Organisation.objects.get(name=ORGANISATION).pk):
        while True:
            for demo in film_plants:
                _send_live_frame(demo, rng)
            sleep(LIVE_EVERY_S)


def _send_live_frame(demo: DemoPlant, rng: np.random.Generator) -> None:
    stream = Stream.objects.filter(plant__name=demo.name, name=demo.stream).first()
    if stream is None:
        return  # A visitor has renamed it.
    photo = demo.camera(rng, 1)
    with suppress(NotNow):
        receive(stream, photo.as_upload("simulated-live.jpg"), timezone.now())
