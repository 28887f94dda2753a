"""The quantities in the reader's language, for model fields, forms and pages."""

from django.utils.translation import gettext, gettext_lazy
from django_stubs_ext import StrOrPromise

from estimators.quantities import QUANTITIES


def quantity_choices() -> list[tuple[str, StrOrPromise]]:
    """List each name with its label. Fields take this function, so a new one needs no migration."""
    return [(name, gettext_lazy(quantity.label)) for name, quantity in QUANTITIES.items()]


def label_of(quantity: str) -> str:
    return gettext(QUANTITIES[quantity].label)


def figure_label_of(quantity: str) -> str:
    return gettext(QUANTITIES[quantity].figure_label)
