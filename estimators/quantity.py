"""What Beltlab must know of a quantity. The rest of the code asks these fields, never the name."""

import math
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from importlib import import_module

from estimators.files import compressed_features, packing
from estimators.imaging.camera import Setup
from estimators.imaging.gate import check_image
from estimators.learning.estimator import Estimator
from estimators.values.arrays import Image
from estimators.values.features import Features

RECIPES = ("auto", "paper")
"""The ways to train: the best that we have, and the published method."""


class Form(Enum):
    """What kind of value a quantity is. That decides how its frames combine, and its pages."""

    MASS = auto()
    """In grams. A belt's frames add up, to tonnes and to a flow."""
    CONTENT = auto()
    """In percent. Frames are averaged, and a product can limit it to a grade."""
    CURVE = auto()
    """Percent passing each sieve, from outlined stones. Frames are mixed by volume."""


class LabTest(StrEnum):
    """The tests whose results a lab can send."""

    SCALE = "scale"
    SIEVE = "sieve"
    SPECTRO = "spectro"


@dataclass(frozen=True, kw_only=True)
class Quantity:
    name: str
    """Of its folder in `estimators/`, and in commands, API and database. At most 10 letters."""
    position: int
    """Its place in lists and menus."""
    form: Form
    label: str
    """Such as "Particle size"."""
    unit: str
    """Of an estimate and of a lab result."""
    difference_unit: str
    """Of camera minus lab."""
    figure_label: str
    """The one figure that stands for a frame in charts and tables, such as "D50, mm"."""
    figure_unit: str
    """The same after a number, such as "D50 mm"."""
    column: str = ""
    """Of the truth in a labels file, and of the value in the control room. A curve has none."""
    lab_test: LabTest
    lab_element: str = ""
    """For a spectrograph's results: the element that is this quantity, such as "Cu"."""
    needs_focus: bool = True
    """Whether a blurred image means trouble with the camera."""
    extractor: int = 1
    """Rises whenever `measure` changes, so that old and new features are never mixed."""

    @property
    def is_mass(self) -> bool:
        return self.form == Form.MASS

    @property
    def is_content(self) -> bool:
        return self.form == Form.CONTENT

    @property
    def is_curve(self) -> bool:
        return self.form == Form.CURVE

    @property
    def at_most(self) -> float:
        """The largest value that a lab can find."""
        if self.is_mass:
            return math.inf
        return 100

    @property
    def estimator(self) -> Estimator:
        """Import its `estimator.py`. That is slow, so it waits until it is needed."""
        estimator: Estimator = import_module(f"estimators.{self.name}.estimator").ESTIMATOR
        return estimator

    def measure(self, image: Image, setup: Setup) -> Features:
        """Pass an image through the gate, and reduce it to features. May raise `Refusal`."""
        check_image(image, setup, self.needs_focus)
        return self.estimator.measure(image, setup)

    def unpack(self, data: bytes) -> Features:
        """Read a frame's features, in any format so far. Damaged data raises `ValueError`."""
        kind = self.estimator.stored_type or self.estimator.features_type
        return self._unpack_as(kind, data).as_measured()

    def _unpack_as(self, kind: type[Features], data: bytes) -> Features:
        if compressed_features.is_compressed(data):
            return compressed_features.decompress(data, kind)
        if packing.is_format_1(data):
            from estimators.files.features_format1 import read_features

            return read_features(self.name, data)
        return packing.unpack(data, kind)
