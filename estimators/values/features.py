"""What is kept of a frame, from which any model of its quantity estimates."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from estimators.values.thumbnails import Thumbnail

LARGEST_NUMBER = 1e30
"""No sound feature is as large. NaN and infinity fail the same comparison."""


class Features(Struct, frozen=True, kw_only=True):
    """The base of each quantity's features. A new field needs a default, for stored frames."""

    SHAPES: ClassVar[dict[str, tuple[int, ...]]] = {}
    """The shape of each field that is an array."""

    thumbnail: Thumbnail | None = None
    """To see the belt move. No model reads it."""

    def as_measured(self) -> "Features":
        """Give them as the type that was stored. See `Estimator.stored_type`."""
        return self

    def is_sound(self) -> bool:
        """Check that each array has its shape, and that every number is finite."""
        if self.thumbnail and not self.thumbnail.is_sound():
            return False
        for name, value in asdict(self).items():
            if isinstance(value, np.ndarray):
                if value.dtype.kind != "f" or value.shape != self.SHAPES[name]:
                    return False
            elif isinstance(value, Features) and not value.is_sound():
                return False
            elif not isinstance(value, int | float):
                continue  # It holds no number, as a field that is None.
            magnitudes = np.abs(np.asarray(value, float))
            if not np.all(magnitudes < LARGEST_NUMBER):
                return False
        return True


SomeFeatures = TypeVar("SomeFeatures", bound=Features)


def average(frames: Sequence[SomeFeatures], weights: Sequence[float] | None = None) -> SomeFeatures:
    """Average each field over the frames. A field that any of them lacks is None."""
    means: dict[str, object] = {}
    for name in frames[0].__struct_fields__:
        values = [getattr(frame, name) for frame in frames]
        if name == "thumbnail" or any(value is None for value in values):
            means[name] = None
        elif isinstance(values[0], Features):
            means[name] = average(values, weights)
        else:
            means[name] = np.average(np.array(values, float), axis=0, weights=weights)
    return replace(frames[0], **means)
