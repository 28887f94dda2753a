"""Particle size, as the rest of Beltlab knows it."""

from estimators.imaging.camera import NEWEST_NETWORK
from estimators.quantity import Form, LabTest, Quantity
from estimators.translation import gettext_noop

PSD = Quantity(
    name="psd",
    position=2,
    form=Form.CURVE,
    label=gettext_noop("Particle size"),
    unit="% passing",
    difference_unit=gettext_noop("points"),
    figure_label=gettext_noop("D50, mm"),
    figure_unit="D50 mm",
    lab_test=LabTest.SIEVE,
    extractor=NEWEST_NETWORK,
)
