"""Mass, as the rest of Beltlab knows it."""

from estimators.quantity import Form, LabTest, Quantity
from estimators.translation import gettext_noop

MASS = Quantity(
    name="mass",
    position=1,
    form=Form.MASS,
    label=gettext_noop("Mass"),
    unit="g",
    difference_unit="g",
    figure_label=gettext_noop("Mass a frame, g"),
    figure_unit="g",
    column="mass_g",
    lab_test=LabTest.SCALE,
)
