"""A straight line through a face's redness."""

from collections.abc import Sequence

import numpy as np
from estimators.zinc.quantity import ZINC

from estimators.imaging.camera import Setup
from estimators.learning.estimator import Estimator
from estimators.learning.models import AmountModel, Example, Method
from estimators.values.arrays import Image
from estimators.values.features import Features, average


class ZincFeatures(Features, frozen=True, kw_only=True):
    redness: float


class ZincModel(AmountModel, frozen=True, kw_only=True):
    UNIT = ZINC.unit
    EXTENSIVE = False  # Twice the material does not give twice the value.

    slope: float
    offset: float

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest value that it may give."""
        return 0, 100

    def predict(self, frame: ZincFeatures) -> float:
        return self.slope * frame.redness + self.offset


def measure(image: Image, setup: Setup) -> ZincFeatures:
    red, green, _blue = setup.region(image).mean(axis=(0, 1))
    return ZincFeatures(redness=float(red / green))


def fit(examples: Sequence[Example], method: Method) -> ZincModel:
    redness = [average(example.frames).redness for example in examples]
    zinc_pct = [example.amount for example in examples]
    slope, offset = np.polyfit(redness, zinc_pct, 1).tolist()
    return ZincModel(method=method, summary="a line through redness", slope=slope, offset=offset)


ESTIMATOR = Estimator(measure=measure, fit=fit, features_type=ZincFeatures, model_type=ZincModel)
