"""Stored frames through one worker, on the embedded default. It uses a GPU if there is one."""

import time
from datetime import timedelta
from pathlib import Path

from benchmarks.data_sets import (
    LINE_FRAME,
    LINE_MM_PER_PX,
    REAL_STONE_PHOTOS,
)
from benchmarks.serving import provision, running, use_scratch_site, wait_until
from benchmarks.timing import report
from estimators.compute.threads import THREADS

FRAMES = 30 * THREADS


def run(data: Path, scratch: Path) -> None:
    use_scratch_site(scratch)
    # Django reads its settings on import, so it is imported only from here on.
    from beltlab.cli.database import open_database

    open_database()
    for name in (LINE_FRAME, *REAL_STONE_PHOTOS):
        ids = provision(name, "psd", "--mm-per-px", LINE_MM_PER_PX)
        _store_frames(ids.stream, data / name)
        report(f"{name}: frames a second", f"{_frames_a_second(ids.stream):.3g}")


def _frames_a_second(stream_id: int) -> float:
    """Time a worker from when a fifth are done, so that starting up does not count."""
    from beltlab.estimates.models import Estimate

    done = Estimate.across_tenants.filter(stream=stream_id, refused=False)
    with running("worker", "cpu"):
        wait_until(lambda: done.count() >= FRAMES // 5, every_s=0.02)
        done_at_start = done.count()
        start = time.perf_counter()
        wait_until(lambda: done.count() >= FRAMES, every_s=0.02)
        return (FRAMES - done_at_start) / (time.perf_counter() - start)


def _store_frames(stream_id: int, photo: Path) -> None:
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
