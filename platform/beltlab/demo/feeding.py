"""What a plant's people would do: start batches, take samples and send in the lab's results."""

import re
from datetime import datetime, timedelta

from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import Q

from beltlab.demo.cameras import DemoPhoto
from beltlab.demo.plants import DemoPlant
from beltlab.events import BatchChanged, announce
from beltlab.frames.intake import receive
from beltlab.lab.importing import import_file
from beltlab.lab.uploads import LabUpload
from beltlab.streams.models import ProductVersion, Stream

BY = "the simulator"
FIRST_BATCH_NUMBER = 101
BATCH_STARTS_BEFORE_FRAME = timedelta(seconds=1)


@transaction.atomic
def start_batch_for(stream: Stream, demo: DemoPlant, frame_at: datetime) -> None:
    """Start the next batch just before that frame, unless a visitor has had one run since."""
    time = frame_at - BATCH_STARTS_BEFORE_FRAME
    stream.lock()
    if demo.product is None:
        return
    if stream.batches.filter(Q(starts_at__gte=time) | Q(ends_at__gt=time)).exists():
        return
    for running in stream.batches.filter(ends_at=None):
        stream.batches.filter(pk=running.pk).update(ends_at=time)
        running.rollups.update(ends_at=time)
        announce(BatchChanged(stream.pk, running.pk))
    versions = ProductVersion.objects.filter(product__name=demo.product.name)
    noun = "Stockpile" if stream.is_belt else "Melt"
    number = FIRST_BATCH_NUMBER + stream.batches.count()
    product = versions.order_by("number").last()
    stream.batches.create(name=f"{noun} {number}", product=product, starts_at=time)


def take_sample(stream: Stream, photo: DemoPhoto, time: datetime, number: int | None = None) -> str:
    """Take the photo in as the sample of that number, or else the next. Returns its code."""
    number = number or _next_sample_number(stream)
    code = f"S{number:03}"
    receive(stream, photo.as_upload(f"simulated-{number:03}.jpg"), time, code)
    return code


def _next_sample_number(stream: Stream) -> int:
    coded = stream.frames.exclude(sample_code="").values_list("sample_code", flat=True)
    numbers = [int(code[1:]) for code in coded if re.fullmatch(r"S[0-9]+", code)]
    return max(numbers, default=0) + 1


def send_lab_file(
    stream: Stream,
    demo: DemoPlant,
    name: str,
    photos_by_code: dict[str, DemoPhoto],
    changed: str = "",
) -> None:
    """Test the material in each photo, and import the results."""
    lines = [f"sample,{demo.lab_header}"]
    for code, photo in photos_by_code.items():
        lines += [f"{code},{row}" for row in photo.test()]
    file = ContentFile("\n".join(lines).encode(), f"simulated-{name}.csv")
    import_file(stream.plant, file, LabUpload(BY, changed=changed))
