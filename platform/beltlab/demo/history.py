"""One plant's past weeks, played through intake, lab import, jobs and training."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
from django.core.files.base import ContentFile

from beltlab.accounts.access import Access
from beltlab.accounts.models import Membership, Organisation, Plant, Role
from beltlab.accounts.tenancy import current_tenant
from beltlab.demo.cameras import DemoPhoto
from beltlab.demo.plants import DemoPlant, DemoProduct
from beltlab.frames.intake import receive
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.importing import import_file
from beltlab.lab.uploads import LabUpload
from beltlab.products.presets import quantity_of_preset
from beltlab.products.versions import write_limits
from beltlab.streams.models import ProductVersion, Stream
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run
from estimators.quantities import QUANTITIES

WEEKS = 4
FRAMES_A_WEEK = 14
"""Two a day, and the lab tests each one's material."""
FRAMES = WEEKS * FRAMES_A_WEEK
TESTED_TWICE = 4
TRAINED_AFTER_WEEKS = 2
FLOW_FRAMES = 60
FLOW_FRAME_EVERY = timedelta(minutes=2)
"""A film belt also streams in its last hours, so that it has a mass flow to show."""
BATCH_STARTS_BEFORE_FRAME = timedelta(minutes=30)
FIRST_BATCH_NUMBER = 101
SHIFTS = (("Early", "06:00", "14:00"), ("Late", "14:00", "22:00"), ("Night", "22:00", "06:00"))
BY = "the simulator"


class PlantHistory:
    """A new plant, and the weeks from `start` to now."""

    def __init__(self, demo: DemoPlant, start: datetime) -> None:
        self._demo = demo
        self._start = start
        self._stream = _create_plant_and_stream(demo)
        self._product = _create_product(demo.product) if demo.product else None
        self._rng = np.random.default_rng(0)

    def play(self, photos: Iterator[DemoPhoto], after_each_frame: Callable[[], None]) -> None:
        """Take in `FRAMES` photos and their lab results, and do all jobs after each week."""
        worker = Worker()
        for week in range(1, WEEKS + 1):
            photos_by_code = {}
            first_number = (week - 1) * FRAMES_A_WEEK + 1
            for number in range(first_number, first_number + FRAMES_A_WEEK):
                code = f"S{number:03}"
                photos_by_code[code] = next(photos)
                self._take_sample(number, code, photos_by_code[code])
                after_each_frame()
            self._end_week(week, photos_by_code)
            while worker.step() or skip_waits():
                pass

    def _take_sample(self, number: int, code: str, photo: DemoPhoto) -> None:
        weeks = number / FRAMES * WEEKS
        # Some seven hours early, so that even the last one lies before the mass flow's frames.
        early_minutes = self._rng.uniform(420, 460)
        time = self._start + timedelta(weeks=weeks, minutes=-early_minutes)
        frames_a_batch = self._demo.frames_a_batch
        if self._product and (number - 1) % frames_a_batch == 0:
            batch_number = FIRST_BATCH_NUMBER + number // frames_a_batch
            self._start_batch(self._product, batch_number, time - BATCH_STARTS_BEFORE_FRAME)
        receive(self._stream, photo.as_upload(f"simulated-{number:03}.jpg"), time, code)

    def _start_batch(self, product: ProductVersion, number: int, time: datetime) -> None:
        """End the running batch and start the next at a past time, which no user can do."""
        self._stream.batches.filter(ends_at=None).update(ends_at=time)
        self._stream.rollups.filter(ends_at=None).update(ends_at=time)
        noun = "Stockpile" if self._stream.is_belt else "Melt"
        self._stream.batches.create(name=f"{noun} {number}", product=product, starts_at=time)

    def _end_week(self, week: int, photos_by_code: dict[str, DemoPhoto]) -> None:
        self._import_lab_file(f"week-{week}", photos_by_code)
        if week == 1:
            tested_twice = dict(islice(photos_by_code.items(), TESTED_TWICE))
            self._import_lab_file("repeats", tested_twice, changed="repeat")
        if week == TRAINED_AFTER_WEEKS:
            start_run(self._stream, self._demo.quantity, BY)
        if week == WEEKS and QUANTITIES[self._demo.quantity].is_mass:
            self._stream_last_hours()

    def _import_lab_file(
        self, name: str, photos_by_code: dict[str, DemoPhoto], changed: str = ""
    ) -> None:
        lines = [f"sample,{self._demo.lab_header}"]
        for code, photo in photos_by_code.items():
            lines += [f"{code},{row}" for row in photo.test()]
        file = ContentFile("\n".join(lines).encode(), f"simulated-{name}.csv")
        import_file(self._stream.plant, file, LabUpload(BY, changed=changed))

    def _stream_last_hours(self) -> None:
        end = self._start + timedelta(weeks=WEEKS)
        for steps_back in range(FLOW_FRAMES):
            photo = self._demo.camera(self._rng, 1)
            time = end - steps_back * FLOW_FRAME_EVERY
            receive(self._stream, photo.as_upload(f"simulated-flow-{steps_back}.jpg"), time)


def _create_plant_and_stream(demo: DemoPlant) -> Stream:
    plant = Plant.objects.create(name=demo.name, time_zone=demo.time_zone)
    for name, starts, ends in SHIFTS:
        plant.shifts.create(name=name, starts=starts, ends=ends)
    stream = create_stream(plant, demo.stream, [demo.quantity], "", demo.material, **demo.setup)
    stream.trains_itself = demo.trains_itself
    stream.keep_gb = 0.2
    stream.turnaround_days = 0
    stream.save()
    return stream


def _create_product(product: DemoProduct) -> ProductVersion:
    organisation = Organisation.objects.get(pk=current_tenant())
    owner = Access(organisation, [Membership(role=Role.OWNER)], BY)
    quantity = quantity_of_preset(product.limits)
    return write_limits(product.name, quantity, product.limits, "Made up for the demo", owner)
