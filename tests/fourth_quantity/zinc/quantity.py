"""Zinc content, as the rest of Beltlab knows it."""

from estimators.quantity import Form, LabTest, Quantity
from estimators.translation import gettext_noop

ZINC = Quantity(
    name="zinc",
    position=4,
    form=Form.CONTENT,
    label=gettext_noop("Zinc"),
    unit="% Zn",
    difference_unit="points",
    figure_label=gettext_noop("Zinc, %"),
    figure_unit="% Zn",
    column="zinc_pct",
    lab_test=LabTest.SPECTRO,
    lab_element="Zn",
    needs_focus=False,
)
