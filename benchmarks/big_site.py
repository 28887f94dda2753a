"""python -m benchmarks.big_site ESTIMATES: fills an empty site with 50 plants and a year.

Three pattern streams go through the real pipeline, and their rows are then multiplied. Each plant
gets a sample a day, three batches a day if it melts and else one, and a year of roll-ups by hour,
shift, day and week. Its frames, and their roll-ups by minute, are the latest, at one a second.
"""

import sys
from collections.abc import Sequence
from datetime import timedelta
from itertools import cycle, islice
from typing import NamedTuple

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.utils import timezone

from beltlab.cli.database import open_database

open_database()

# ruff: noqa: E402
from beltlab.accounts.models import Organisation, Plant
from beltlab.accounts.tenancy import tenant
from beltlab.demo.cameras import Conditions
from beltlab.demo.plants import PLANTS, DemoPlant
from beltlab.estimates.models import Estimate, FrameFeatures, Rollup
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.importing import import_file
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.uploads import LabUpload
from beltlab.products.stored_verdicts import judge_ended_batches
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Batch, Product, ProductVersion, Stream
from beltlab.streams.periods import week_of
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run
from benchmarks.row_copies import (
    EACH_PERIOD,
    insert_copies,
    prepare_for_copies,
    saved_copy,
    set_periods,
    unsaved_copy,
)
from estimators.quantities import QUANTITIES

PLANT_COUNT = 50
DAYS = 365
TRAINING_SAMPLES = 14
FRAMES_WITH_FEATURES = 200
NOW = timezone.now().replace(microsecond=0)
SPANS = {
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "shift": timedelta(hours=8),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
}


class CopiedStream(NamedTuple):
    stream: Stream
    pattern: Stream


def fill(estimates: int) -> None:
    # Every second plant of the demo makes one for each quantity.
    demos = PLANTS[::2]
    patterns = [_make_pattern(demo) for demo in demos]
    products = [_make_product(demo) for demo in demos]
    copies = []
    with transaction.atomic():
        for number in range(PLANT_COUNT):
            which = number % len(demos)
            stream = _copy_plant(patterns[which], number, products[which])
            copies.append(CopiedStream(stream, patterns[which]))

    frames_per_stream = estimates // PLANT_COUNT
    prepare_for_copies()
    for span in SPANS:
        _add_rollups(copies, span, frames_per_stream)
    times = [NOW - timedelta(seconds=ago) for ago in reversed(range(frames_per_stream))]
    with transaction.atomic():
        set_periods([(time, time) for time in times])
    for copied in copies:
        _add_frames(copied.stream, copied.pattern)
        _judge_batches(copied.stream)

    if connection.vendor == "postgresql":
        # As its daemon would have, over a year.
        connection.cursor().execute("VACUUM ANALYZE")
    assert Estimate.objects.count() >= estimates


def _make_pattern(demo: DemoPlant) -> Stream:
    """Take a stream through the real pipeline: frames, lab results and training."""
    plant = Plant.objects.create(name=demo.name)
    stream = create_stream(plant, demo.stream, [demo.quantity], "", demo.material, **demo.setup)
    rng = np.random.default_rng(0)
    lines = [f"sample,{demo.lab_header}"]
    for number in range(TRAINING_SAMPLES):
        shot = demo.camera(rng, Conditions(level=rng.random()))
        _, jpeg = cv2.imencode(".jpg", shot.image[..., ::-1])
        time = NOW - timedelta(days=DAYS + 9, seconds=number)
        receive(stream, ContentFile(jpeg.tobytes(), "frame.jpg"), time, f"P{number}")
        lines += [f"P{number},{row}" for row in shot.test()]
    sheet = ContentFile("\n".join(lines).encode(), "lab.csv")
    import_file(plant, sheet, LabUpload("the benchmark"))
    start_run(stream, demo.quantity, "the benchmark")
    while Worker().step() or skip_waits():
        pass
    return stream


def _make_product(demo: DemoPlant) -> ProductVersion | None:
    if not demo.product:
        return None
    name, bands, _largest_mm = demo.product
    product = Product.objects.create(name=name, quantity=demo.quantity)
    return product.versions.create(number=1, bands=bands)


def _copy_plant(pattern: Stream, number: int, product: ProductVersion | None) -> Stream:
    """Make a plant with a copy of the stream and its model, and a year of samples and batches."""
    plant = Plant.objects.create(name=f"Plant {number}")
    plant.shifts.create(name="All day", starts="00:00", ends="00:00")
    stream = saved_copy(pattern, plant=plant, trains_itself=False)
    saved_copy(pattern.current_setup, stream=stream)
    version = saved_copy(pattern.versions.latest("number"), stream=stream)
    saved_copy(pattern.deployments.get(), stream=stream, version=version)
    saved_copy(
        pattern.statuses.get(), stream=stream, live=version, news_since=None, news_until=None
    )
    _add_samples(stream, pattern, version)
    _add_batches(stream, pattern, product)
    return stream


def _add_samples(stream: Stream, pattern: Stream, version: ModelVersion) -> None:
    """Add a sample for each day, with its lab result and its comparison."""
    comparisons = pattern.comparisons.exclude(estimate=None).select_related("sample")
    originals = list(islice(cycle(comparisons), DAYS))
    samples = Sample.objects.bulk_create(
        unsaved_copy(original.sample, plant=stream.plant, code=f"S{day}")
        for day, original in enumerate(originals)
    )
    result = LabResult.objects.filter(sample__plant=pattern.plant).first()
    assert result
    LabResult.objects.bulk_create(unsaved_copy(result, sample=sample) for sample in samples)
    Comparison.objects.bulk_create(
        unsaved_copy(
            originals[day],
            sample=samples[day],
            stream=stream,
            version=version,
            out_of_fold=False,
            captured_at=NOW - timedelta(days=day),
        )
        for day in range(DAYS)
    )


def _add_batches(stream: Stream, pattern: Stream, product: ProductVersion | None) -> None:
    melts = any(QUANTITIES[name].is_content for name in stream.quantities)
    duration = timedelta(hours=8 if melts else 24)
    batches = Batch.objects.bulk_create(
        Batch(
            stream=stream,
            name=f"B{number}",
            product=product,
            starts_at=NOW - (number + 1) * duration,
            ends_at=NOW - number * duration,
        )
        for number in range(timedelta(days=DAYS) // duration)
    )
    rollup = _any_rollup(pattern)
    Rollup.objects.bulk_create(
        unsaved_copy(
            rollup,
            stream=stream,
            span="batch",
            batch=batch,
            starts_at=batch.starts_at,
            ends_at=batch.ends_at,
        )
        for batch in batches
    )


def _judge_batches(stream: Stream) -> None:
    """Store their verdicts, as the workers would have when each ended."""
    commit = judge_ended_batches(list(stream.batches.values_list("pk", flat=True)))
    with transaction.atomic():
        commit()


def _any_rollup(pattern: Stream) -> Rollup:
    return pattern.rollups.filter(span="week")[0]


@transaction.atomic
def _add_rollups(copies: Sequence[CopiedStream], span: str, frames_per_stream: int) -> None:
    """Add roll-ups for the whole year, or those by minute for as far back as there are frames."""
    since = NOW - timedelta(days=DAYS)
    if span == "minute":
        since = NOW - timedelta(seconds=frames_per_stream)
    # Counted back from the week's end, periods of every span start where they should.
    _, start = week_of(NOW, timezone.get_fixed_timezone(0))
    periods = []
    while start >= since:
        if start <= NOW:
            periods.append((start, start + SPANS[span]))
        start -= SPANS[span]
    set_periods(periods)
    for stream, pattern in copies:
        insert_copies(
            _any_rollup(pattern),
            EACH_PERIOD,
            stream_id=stream.pk,
            span=f"'{span}'",
            starts_at="starts",
            ends_at="ends",
        )


@transaction.atomic
def _add_frames(stream: Stream, pattern: Stream) -> None:
    """Add a frame and its estimate at the start of each period, and features for the newest."""
    estimate = pattern.estimates.filter(of_record=True, refused=False)[0]
    each_frame = f"{Frame._meta.db_table} frame WHERE frame.stream_id = {stream.pk}"
    setup_id = stream.current_setup.pk
    insert_copies(
        estimate.frame,
        EACH_PERIOD,
        stream_id=stream.pk,
        captured_at="starts",
        stated_at="starts",
        sample_code="''",
        pinned="false",
    )
    insert_copies(
        estimate,
        each_frame,
        frame_id="frame.id",
        stream_id=stream.pk,
        captured_at="frame.captured_at",
        setup_id=setup_id,
        version_id=stream.versions.get().pk,
    )
    newest_id = stream.frames.latest("captured_at").pk
    insert_copies(
        FrameFeatures.objects.filter(frame=estimate.frame)[0],
        f"{each_frame} AND frame.id > {newest_id - FRAMES_WITH_FEATURES}",
        frame_id="frame.id",
        setup_id=setup_id,
    )


if __name__ == "__main__":
    organisation = Organisation.objects.create(name="O", simulated=True)
    with tenant(organisation.pk):
        fill(int(sys.argv[1]))
