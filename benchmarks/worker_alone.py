"""Stored frames through one worker, on the embedded default. It uses a GPU if there is one."""

import json
import time
from datetime import timedelta
from pathlib import Path

from benchmarks.serving import running, use_folder
from benchmarks.timing import beltlab, report
from estimators.compute.threads import THREADS

PHOTOS = ("simulated/line_frame/f0.jpg", "real/blasted_full/22.jpg", "real/plant_ore/01_00000.jpg")
FRAMES = 30 * THREADS


def run(data: Path, scratch: Path) -> None:
    use_folder(scratch)
    from beltlab.cli.database import open_database

    open_database()
    for name in PHOTOS:
        names = ("--org", "O", "--plant", "P", "--stream", name)
        made = beltlab("provision", *names, "--quantity", "psd", "--mm-per-px", 0.37, "--json")
        report(f"{name}: frames a second", f"{_rate(json.loads(made)['stream'], data / name):.3g}")


def _rate(stream_id: int, photo: Path) -> float:
    """From when a fifth are done, so that starting up does not count."""
    from beltlab.estimates.models import Estimate

    _store(stream_id, photo)
    done = Estimate.across_tenants.filter(stream=stream_id, refused=False)

    def when_done(count: int) -> tuple[int, float]:
        deadline = time.monotonic() + 300
        while done.count() < count:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return done.count(), time.perf_counter()

    with running("worker", "cpu"):
        first, start = when_done(FRAMES // 5)
        last, end = when_done(FRAMES)
    return (last - first) / (end - start)


def _store(stream_id: int, photo: Path) -> None:
    from django.core.files.base import ContentFile
    from django.utils import timezone

    from beltlab.accounts.tenancy import tenant
    from beltlab.frames.intake import receive
    from beltlab.streams.models import Stream

    stream = Stream.across_tenants.get(pk=stream_id)
    image = photo.read_bytes()
    start = timezone.now() - timedelta(hours=1)

    with tenant(stream.organisation_id):
        for number in range(FRAMES):
            receive(stream, ContentFile(image, photo.name), start + timedelta(seconds=number))
