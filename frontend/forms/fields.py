"""Form fields for what plants type."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet
from django.http import Http404, QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.lab.revising import MAX_REASON_LENGTH
from beltlab.runtime.gateway.bodies import MAX_REQUEST_BYTES
from beltlab.streams.periods import FIRST_DAY, LAST_DAY
from estimators.errors import BadInput
from estimators.files.decimals import AmbiguousNumber, NumberReader
from frontend.upload_limits import limits_in_words

MOST_ID_DIGITS = 17
"""Any number of this many digits fits the database's 64-bit integers."""


def is_id(text: str) -> bool:
    """Tell whether it is a number that the database can take for a row's id."""
    return text.isdecimal() and len(text) <= MOST_ID_DIGITS


def reason_in(posted: QueryDict) -> str:
    """Read the reason that was typed for a change, cut to the length that is kept."""
    return posted.get("reason", "")[:MAX_REASON_LENGTH]


class PageForm(forms.Form):
    """A form in the pages' own layout."""

    template_name = "parts/form.html"
    fingerprint = ""
    """Of the stored values that it shows, if `refuse_if_stale` watches it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class DecimalField(forms.FloatField):
    """A number, with a decimal comma or a point. One such as 1,000 is asked about."""

    widget = forms.TextInput(attrs={"inputmode": "decimal"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(read_number(value, self.max_value))

    def prepare_value(self, value: Any) -> Any:
        """Write a stored number so that it is not asked about when it comes back."""
        if isinstance(value, float):
            return beyond_doubt(value, self.max_value)
        return value


class PercentField(DecimalField):
    """From 0 to 100, with or without its sign."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=100, **kwargs)

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            value = value.strip().removesuffix("%")
        return super().to_python(value)


class WholeNumberField(forms.IntegerField):
    """A whole number. Django's own field reads 1.000 as 1."""

    widget = forms.TextInput(attrs={"inputmode": "numeric"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(read_number(value, self.max_value))


def read_number(typed: Any, at_most: Any = None) -> float | None:
    """Read what was typed. A field's largest value settles that 12,500 % is 12.5 %."""
    text = "" if typed is None else str(typed).strip()
    if not text:
        return None
    try:
        return NumberReader([], by_commas=False).read(text, at_most or math.inf)
    except AmbiguousNumber as doubt:
        small, large = sorted(doubt.readings.values())
        question = _("'{text}' can mean two things. Type {large} or {small}.")
        message = question.format(text=text, large=f"{large:.0f}", small=beyond_doubt(small))
        raise ValidationError(message) from None
    except BadInput:
        raise ValidationError(_("Enter a number.")) from None


def beyond_doubt(number: float, at_most: Any = None) -> str:
    """Write a number, with a further zero where its point could separate thousands."""
    text = repr(number).removesuffix(".0")
    try:
        NumberReader([], by_commas=False).read(text, at_most or math.inf)
    except AmbiguousNumber:
        return f"{text}0"
    return text


class ParsedField(forms.CharField):
    """Text that one of the command line's parsers understands."""

    def __init__(
        self, parse: Callable[[str], Any], write: Callable[[Any], str] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(required=False, **kwargs)
        self._parse = parse
        self._write = write

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        if not text:
            return None
        try:
            return self._parse(text)
        except BadInput as error:
            raise ValidationError(str(error)) from None

    def prepare_value(self, value: Any) -> Any:
        if self._write and value and not isinstance(value, str):
            return self._write(value)
        if isinstance(value, list):
            return ",".join(f"{number:g}" for number in value)
        return value


class TimeField(forms.CharField):
    """A wall-clock time. It stays without a zone: only the plant knows which."""

    def __init__(self, required: bool = False, **kwargs: Any) -> None:
        widget = forms.TextInput(attrs={"type": "datetime-local", "step": 1})
        super().__init__(required=required, widget=widget, **kwargs)

    def clean(self, value: Any) -> datetime | None:
        text = super().clean(value)
        if not text:
            return None
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            raise ValidationError(_("Give a time like 2027-03-31 14:05.")) from None

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return value.isoformat(timespec="seconds")
        return value


class DayField(forms.DateField):
    widget = forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"})
    default_validators = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, input_formats=["%Y-%m-%d"], **kwargs)


class MaterialField(forms.CharField):
    """A material's name. The page must include `parts/materials.html`, for the suggestions."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.TextInput(attrs={"list": "materials", "size": 14})
        super().__init__(
            label=_("Material"), max_length=NAME_LENGTH, required=False, widget=widget, **kwargs
        )


class RowFilter(forms.ModelChoiceField[Any]):
    """A choice of one row or all. A row that is not one's own answers 404, as in a path."""

    def __init__(self, rows: QuerySet[Any], label: StrOrPromise) -> None:
        super().__init__(rows, label=label, required=False, empty_label=_("All"))

    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value)
        except ValidationError:
            raise Http404 from None


class PlantField(forms.ModelChoiceField[Plant]):
    def __init__(self, plants: QuerySet[Plant], required: bool = True) -> None:
        empty_label: StrOrPromise | None
        if not required:
            empty_label = _("All plants")
        elif len(plants) == 1:
            empty_label = None
        else:
            empty_label = _("Choose a plant")
        super().__init__(plants, label=_("Plant"), required=required, empty_label=empty_label)


class SeveralFilesInput(forms.FileInput):
    """The browser says so before it sends more than the server takes."""

    allow_multiple_selected = True
    template_name = "parts/several_files.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        limits = {
            "data-most-files": str(settings.DATA_UPLOAD_MAX_NUMBER_FILES),
            "data-most-bytes": str(MAX_REQUEST_BYTES),
            "data-too-much": limits_in_words(),
        }
        return super().get_context(name, value, (attrs or {}) | limits)


class SeveralFilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        if not data:
            # Django then says that the field is required.
            return [clean_one(None, initial)]
        return [clean_one(file, initial) for file in data]
