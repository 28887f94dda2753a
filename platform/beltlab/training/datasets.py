"""What a stream has to learn from."""

from contextlib import suppress
from functools import partial

from beltlab.estimates.measuring import measure
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair, pairs_of
from beltlab.streams.models import Stream
from estimators.errors import Refusal
from estimators.models import Example, Method
from estimators.quantities import QUANTITIES
from estimators.samples import learnable_frames


def training_pairs(stream: Stream, quantity: str, material_id: int | None) -> list[Pair]:
    """Check standards test a model, so it never learns from them."""
    samples = Sample.objects.filter(links__frame__stream=stream)
    return [
        pair
        for pair in pairs_of(samples.exclude(purpose=Sample.Purpose.CHECK_STANDARD))
        if (pair.stream, pair.quantity) == (stream, quantity)
        and material_id in (None, stream.material_id_at(pair.captured_at))
    ]


def examples_of(pairs: list[Pair], method: Method) -> list[tuple[Pair, Example]]:
    """Without the samples whose images the method cannot learn from."""
    measured = measure([frame for pair in pairs for frame in pair.frames])
    found = []
    for pair in pairs:
        batch, adds_up = pair.stream.batch_at(pair.captured_at), pair.stream.adds_up
        usable = partial(learnable_frames, QUANTITIES[pair.quantity].estimator, method)
        with suppress(Refusal):
            frames = usable([measured[f.pk, pair.quantity].load for f in pair.frames], adds_up)
            name = f"sample {pair.sample.pk}"
            group = f"batch {batch.pk}" if batch else name
            found.append((pair, Example(name, group, frames, pair.truth, adds_up)))
    return found
