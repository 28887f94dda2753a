"""Copper content, as the rest of Beltlab knows it."""

from estimators.quantity import Form, LabTest, Quantity
from estimators.translation import gettext_noop

COPPER = Quantity(
    name="copper",
    position=3,
    form=Form.CONTENT,
    label=gettext_noop("Copper"),
    unit="% Cu",
    difference_unit=gettext_noop("points"),
    figure_label=gettext_noop("Copper, %"),
    figure_unit="% Cu",
    column="copper_pct",
    lab_test=LabTest.SPECTRO,
    lab_element="Cu",
    needs_focus=False,
)
