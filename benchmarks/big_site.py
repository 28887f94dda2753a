"""python -m benchmarks.big_site ESTIMATES: fills an empty site with 50 plants and a year.

Three streams go through the real pipeline, and their rows are then multiplied. Each plant gets a
sample a day, three batches a day if it melts and else one, and a year of roll-ups by hour, shift,
day and week. Its frames, and their roll-ups by minute, are the latest, at one a second.
"""

import sys
from collections.abc import Sequence
from copy import copy
from datetime import datetime, timedelta
from itertools import cycle
from typing import Any

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.utils import timezone

from beltlab.cli.database import open_database

open_database()

# ruff: noqa: E402
from beltlab.accounts.models import Organisation, Plant
from beltlab.accounts.tenancy import TenantModel, tenant
from beltlab.demo.plants import PLANTS, DemoPlant
from beltlab.estimates.models import Estimate, FrameFeatures, Rollup
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.importing import import_file
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.uploads import LabUpload
from beltlab.quality.models import Comparison
from beltlab.streams.models import Batch, Product, Stream
from beltlab.streams.periods import week_of
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run

COUNT, DAYS, TAUGHT = 50, 365, 14
NOW = timezone.now().replace(microsecond=0)
HOURS = {"minute": 1 / 60, "hour": 1, "shift": 8, "day": 24, "week": 168}


def _pattern(demo: DemoPlant) -> Stream:
    plant, rng = Plant.objects.create(name=demo.name), np.random.default_rng(0)
    stream, rows = (
        create_stream(plant, demo.stream, [demo.quantity], "", demo.material, **demo.setup),
        [],
    )
    for number in range(TAUGHT):
        shot, time = demo.camera(rng, 0), NOW - timedelta(days=DAYS + 9, seconds=number)
        photo = ContentFile(cv2.imencode(".jpg", shot.image[..., ::-1])[1].tobytes(), "frame.jpg")
        receive(stream, photo, time, f"P{number}")
        rows += [f"P{number},{row}" for row in shot.test()]
    sheet = ContentFile("\n".join([f"sample,{demo.lab_header}", *rows]).encode(), "lab.csv")
    import_file(plant, sheet, LabUpload("the benchmark"))
    start_run(stream, demo.quantity, "the benchmark")
    while Worker().step() or skip_waits():
        pass
    return stream


def _like(row: Any, **changes: Any) -> Any:
    new = copy(row)
    new.pk, new._state.adding = None, True
    for name, value in changes.items():
        setattr(new, name, value)
    return new


def _saved(row: Any, **changes: Any) -> Any:
    (new := _like(row, **changes)).save()
    return new


def _times(periods: Sequence[tuple[datetime, datetime]]) -> None:
    adapt = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM times")
        cursor.executemany(
            "INSERT INTO times VALUES (%s, %s)", [tuple(map(adapt, period)) for period in periods]
        )


def _multiply(row: TenantModel, source: str, **columns: object) -> None:
    """A copy of the row for each row of the source, which is SQL, as are the changed columns."""
    names, table = (
        [str(f.column) for f in row._meta.fields if not f.primary_key],
        row._meta.db_table,
    )
    values = ", ".join(str(columns.get(name, f'one."{name}"')) for name in names)
    with connection.cursor() as cursor:
        listed = ", ".join(f'"{name}"' for name in names)
        cursor.execute(
            f"INSERT INTO {table} ({listed}) "
            f"SELECT {values} FROM {table} one, {source} AND one.id = {row.pk}"
        )


def _plant(pattern: Stream, number: int, product: Any) -> Stream:
    plant = Plant.objects.create(name=f"Plant {number}")
    plant.shifts.create(name="All day", starts="00:00", ends="00:00")
    stream = _saved(pattern, plant=plant, trains_itself=False)
    _saved(pattern.current_setup, stream=stream)
    version = _saved(pattern.versions.latest("number"), stream=stream)
    _saved(pattern.deployments.get(), stream=stream, version=version)
    _saved(pattern.statuses.get(), stream=stream, live=version, news_since=None, news_until=None)
    compared = list(
        zip(
            range(DAYS),
            cycle(pattern.comparisons.exclude(estimate=None).select_related("sample")),
            strict=False,
        )
    )
    samples = Sample.objects.bulk_create(
        _like(c.sample, plant=plant, code=f"S{day}") for day, c in compared
    )
    result = LabResult.objects.filter(sample__plant=pattern.plant).first()
    LabResult.objects.bulk_create(_like(result, sample=sample) for sample in samples)
    Comparison.objects.bulk_create(
        _like(
            c,
            sample=sample,
            stream=stream,
            version=version,
            out_of_fold=False,
            captured_at=NOW - timedelta(day),
        )
        for (day, c), sample in zip(compared, samples, strict=True)
    )
    lasts = timedelta(hours=8 if "copper" in stream.quantities else 24)
    batches = Batch.objects.bulk_create(
        Batch(
            stream=stream,
            name=f"B{n}",
            product=product,
            starts_at=NOW - (n + 1) * lasts,
            ends_at=NOW - n * lasts,
        )
        for n in range(timedelta(DAYS) // lasts)
    )
    rolled = pattern.rollups.filter(span="week").first()
    Rollup.objects.bulk_create(
        _like(
            rolled, stream=stream, span="batch", batch=b, starts_at=b.starts_at, ends_at=b.ends_at
        )
        for b in batches
    )
    return stream


def fill(estimates: int) -> None:
    demos, each = PLANTS[::2], estimates // COUNT
    patterns = [_pattern(demo) for demo in demos]
    products: list[Any] = [
        demo.product
        and Product.objects.create(name=demo.product[0], quantity=demo.quantity).versions.create(
            number=1, bands=demo.product[1]
        )
        for demo in demos
    ]
    with transaction.atomic():
        streams = [
            (patterns[n % 3], _plant(patterns[n % 3], n, products[n % 3])) for n in range(COUNT)
        ]
    with connection.cursor() as cursor:
        kind = "timestamptz" if connection.vendor == "postgresql" else "text"
        cursor.execute(f"CREATE TEMPORARY TABLE times (starts {kind}, ends {kind})")
        if connection.vendor == "postgresql":
            cursor.execute(
                "SET session_replication_role = replica"
            )  # No check of each foreign key.
    monday = week_of(NOW, timezone.get_fixed_timezone(0))[1]
    for span, hours in HOURS.items():
        step, since = (
            timedelta(hours=hours),
            NOW - (timedelta(seconds=each) if span == "minute" else timedelta(DAYS)),
        )
        starts = (monday - n * step for n in range((monday - since) // step + 1))
        with transaction.atomic():
            _times([(start, start + step) for start in starts if start <= NOW])
            for pattern, stream in streams:
                changed = {
                    "stream_id": stream.pk,
                    "span": f"'{span}'",
                    "starts_at": "starts",
                    "ends_at": "ends",
                }
                _multiply(pattern.rollups.filter(span="week")[0], "times WHERE true", **changed)
    with transaction.atomic():
        _times([(NOW - timedelta(seconds=n),) * 2 for n in reversed(range(each))])
    for pattern, stream in streams:
        estimate = pattern.estimates.filter(of_record=True, refused=False)[0]
        own, setup = (
            f"{Frame._meta.db_table} frame WHERE frame.stream_id = {stream.pk}",
            stream.current_setup.pk,
        )
        with transaction.atomic():
            _multiply(
                estimate.frame,
                "times WHERE true",
                stream_id=stream.pk,
                captured_at="starts",
                stated_at="starts",
                sample_code="''",
                pinned="false",
            )
            _multiply(
                estimate,
                own,
                frame_id="frame.id",
                stream_id=stream.pk,
                captured_at="frame.captured_at",
                setup_id=setup,
                version_id=stream.versions.get().pk,
            )
            newest = stream.frames.latest("captured_at").pk - 200
            _multiply(
                FrameFeatures.objects.filter(frame=estimate.frame)[0],
                f"{own} AND frame.id > {newest}",
                frame_id="frame.id",
                setup_id=setup,
            )
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As its daemon would have, over a year.
    assert Estimate.objects.count() >= estimates


if __name__ == "__main__":
    with tenant(Organisation.objects.create(name="O", simulated=True).pk):
        fill(int(sys.argv[1]))
