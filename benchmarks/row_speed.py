"""The CPU time to write and read compressed rows, beside that for the same rows uncompressed."""

import time
from collections.abc import Callable
from functools import partial

from django.db import transaction

from beltlab.estimates.frame_tallies import frame_tallies
from beltlab.estimates.models import Estimate, FrameFeatures, of_record, unpacked_features
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from beltlab.struct_fields import as_stored
from benchmarks.timing import report
from estimators.belt.shifts import shift_between
from estimators.files.compressed_features import compress
from estimators.files.packing import pack
from estimators.values.features import Features

REPEATS = 9


def report_speed(stream: Stream, period: Period) -> None:
    """Time the period's frames. Their rows are written anew, and end up compressed."""
    (quantity,) = stream.quantities
    estimates = of_record(stream, quantity).filter(captured_at__range=period, refused=False)
    rows = FrameFeatures.objects.filter(frame__in=estimates.values("frame"))
    features = {row.pk: row.load() for row in rows}
    answers = {estimate.pk: estimate.answer for estimate in estimates}

    def write(is_compressed: bool) -> None:
        packer: Callable[[Features], bytes] = compress if is_compressed else pack
        for pk, measured in features.items():
            FrameFeatures.objects.filter(pk=pk).update(data=packer(measured))
        for pk, answer in answers.items():
            stored = answer if is_compressed else as_stored(answer)
            Estimate.objects.filter(pk=pk).update(answer=stored)

    def roll_up(is_first: bool) -> None:
        if is_first:
            unpacked_features.cache_clear()
            shift_between.cache_clear()
        list(frame_tallies(stream, quantity, period))

    def time_each(is_compressed: bool) -> dict[str, float]:
        return {
            "writing": _cpu_seconds(partial(write, is_compressed)),
            "reading estimates": _cpu_seconds(lambda: list(estimates.all())),
            "a first roll-up": _cpu_seconds(partial(roll_up, is_first=True)),
            "a repeated roll-up": _cpu_seconds(partial(roll_up, is_first=False)),
        }

    # In turns, so that a busy machine slows both alike.
    with transaction.atomic():
        turns = [(time_each(False), time_each(True)) for _ in range(REPEATS)]
    for what in turns[0][0]:
        plain_us = 1e6 * min(plain[what] for plain, _ in turns) / len(answers)
        ours_us = 1e6 * min(ours[what] for _, ours in turns) / len(answers)
        figure = f"{ours_us:.0f} us a frame; uncompressed {plain_us:.0f} us"
        report(f"{stream.name}: {what}", f"{figure}; {plain_us / ours_us:.2f} x")


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
