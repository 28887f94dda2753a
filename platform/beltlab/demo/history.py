"""One plant's past weeks, in which the lab tested the material of one or two photos a day."""

from datetime import datetime, timedelta
from itertools import islice

import numpy as np
from django.db import transaction

from beltlab.demo.cameras import Conditions, DemoPhoto
from beltlab.demo.feeding import send_lab_file, start_batch_for, take_sample
from beltlab.demo.plants import DemoPlant
from beltlab.streams.models import Stream

WEEKS = 4
FRAMES_A_WEEK = 14
"""Photos are numbered by the half day, so a plant that takes fewer skips numbers."""
FRAMES = WEEKS * FRAMES_A_WEEK
TESTED_TWICE = 4
ALL_LEVELS = (0.0, 1.0)
"""For its first model, a plant samples all that it can make."""
USUAL_LEVELS = (0.3, 0.6)
ENDS_BEFORE_NOW = timedelta(hours=10)
"""The hours after it are those of `live.py`."""


def simulate_week(demo: DemoPlant, week: int) -> dict[int, DemoPhoto]:
    """Make the photos of a week, by their numbers. Both count from 1."""
    levels = USUAL_LEVELS if week > demo.trained_after_weeks else ALL_LEVELS
    photos = {}
    step = FRAMES_A_WEEK // demo.samples_a_week
    for number in range((week - 1) * FRAMES_A_WEEK + step, week * FRAMES_A_WEEK + 1, step):
        rng = np.random.default_rng([demo.seed, number])
        photos[number] = demo.camera(rng, Conditions(rng.uniform(*levels), age=number / FRAMES))
    return photos


# In one piece, so that what the workers find does not depend on how quick they are.
@transaction.atomic
def send_week(
    stream: Stream, demo: DemoPlant, week: int, photos: dict[int, DemoPhoto], now: datetime
) -> None:
    """Take a week's photos and lab results in."""
    photos_by_code = {}
    for index, (number, photo) in enumerate(photos.items()):
        time = now - ENDS_BEFORE_NOW - timedelta(weeks=(FRAMES - number) / FRAMES_A_WEEK)
        # Before there is a model, nothing could be judged.
        if week > demo.trained_after_weeks and index % demo.frames_a_batch == 0:
            start_batch_for(stream, demo, time)
        photos_by_code[take_sample(stream, photo, time, number)] = photo
    send_lab_file(stream, demo, f"week-{week}", photos_by_code)
    if week == 1:
        tested_twice = dict(islice(photos_by_code.items(), TESTED_TWICE))
        send_lab_file(stream, demo, "repeats", tested_twice, changed="repeat")
