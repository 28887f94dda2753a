"""What a stream has to learn from."""

from contextlib import suppress

from beltlab.estimates.measuring import measure
from beltlab.estimates.weights import weights_of
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair, pairs_of, samples_on
from beltlab.streams.models import Stream
from estimators.errors import Refusal
from estimators.models import Example, Method
from estimators.quantities import QUANTITIES
from estimators.samples import learnable_frames


def training_pairs(stream: Stream, quantity: str, material_id: int | None) -> list[Pair]:
    """Check standards test a model, so it never learns from them."""
    samples = samples_on(stream)
    return [
        pair
        for pair in pairs_of(samples.exclude(purpose=Sample.Purpose.CHECK_STANDARD))
        if (pair.stream, pair.quantity) == (stream, quantity)
        and material_id in (None, stream.material_id_at(pair.captured_at))
    ]


def examples_of(pairs: list[Pair], method: Method) -> list[tuple[Pair, Example]]:
    """Without the samples whose images the method cannot learn from."""
    found = []
    first_with: dict[str, tuple[str, str]] = {}
    for pair in pairs:
        measured = measure(pair.frames, lambda frame: method.setup.pretrained)
        pending = [measured[frame.pk, pair.quantity].load for frame in pair.frames]
        estimator, batch = (
            QUANTITIES[pair.quantity].estimator,
            pair.stream.batch_at(pair.captured_at),
        )
        with suppress(Refusal):
            frames, weights = learnable_frames(
                estimator, method, pending, weights_of(pair, measured)
            )
            name = f"sample {pair.sample.pk}"
            group = f"batch {batch.pk}" if batch else name
            # One photo under two codes is one sample, or each copy would vouch for the other.
            hashes = [frame.sha256 for frame in pair.frames]
            name, group = next((first_with[h] for h in hashes if h in first_with), (name, group))
            first_with |= dict.fromkeys(hashes, (name, group))
            found.append((pair, Example(name, group, frames, pair.truth, weights)))
    return found
