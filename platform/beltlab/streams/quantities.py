"""The quantities in the reader's language, for model fields, forms and pages."""

from django.utils.translation import gettext, gettext_lazy
from django_stubs_ext import StrOrPromise

from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity


def quantity_choices() -> list[tuple[str, StrOrPromise]]:
    """List each name with its label. Fields take this function, so a new one needs no migration."""
    return [(name, gettext_lazy(quantity.label)) for name, quantity in QUANTITIES.items()]


def label_of(quantity: str) -> str:
    return gettext(QUANTITIES[quantity].label)


def difference_unit_of(quantity: Quantity) -> str:
    return gettext("points") if quantity.difference_unit == "points" else quantity.difference_unit


def figure_label_of(quantity: str) -> str:
    return gettext(QUANTITIES[quantity].figure_label)
