"""The quantities that are contents, such as copper, for the pages that speak of them all."""

from django.utils.translation import gettext as _

from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES


def content_names() -> list[str]:
    return [name for name, quantity in QUANTITIES.items() if quantity.is_content]


def contents_in_words() -> str:
    """Name them inside a sentence, such as "copper" or "copper or zinc"."""
    labels = [label_of(name).lower() for name in content_names()]
    return _(" or ").join(labels)
