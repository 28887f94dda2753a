"""Form fields for what plants type."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.streams.periods import FIRST_DAY, LAST_DAY
from estimators.errors import BadInput


def is_id(text: str) -> bool:
    """Whether it is a number that the database can take for a row's id."""
    return text.isdecimal() and len(text) < 18


class Form(forms.Form):
    template_name = "parts/form.html"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class DecimalField(forms.FloatField):
    """Takes a decimal comma as well as a point."""

    widget = forms.TextInput(attrs={"inputmode": "decimal"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(("" if value is None else str(value)).replace(",", "."))


class ParsedField(forms.CharField):
    """Text that one of the command line's parsers understands."""

    def __init__(self, parse: Callable[[str], Any], **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)
        self._parse = parse

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return self._parse(text) if text else None
        except BadInput as error:
            raise ValidationError(str(error)) from None

    def prepare_value(self, value: Any) -> Any:
        return ",".join(f"{part:g}" for part in value) if isinstance(value, list) else value


class TimeField(forms.CharField):
    """A wall-clock time. It stays without a zone: only the plant knows which."""

    def __init__(self, required: bool = False, **kwargs: Any) -> None:
        widget = forms.TextInput(attrs={"type": "datetime-local", "step": 1})
        super().__init__(required=required, widget=widget, **kwargs)

    def clean(self, value: Any) -> datetime | None:
        text = super().clean(value)
        try:
            return datetime.fromisoformat(text) if text else None
        except ValueError:
            raise ValidationError(_("Give a time like 2027-03-31 14:05.")) from None

    def prepare_value(self, value: Any) -> Any:
        return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


class DayField(forms.DateField):
    widget = forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"})
    default_validators = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, input_formats=["%Y-%m-%d"], **kwargs)


class MaterialField(forms.CharField):
    """It goes with `parts/materials.html`."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.TextInput(attrs={"list": "materials", "size": 14})
        super().__init__(
            label=_("Material"), max_length=NAME_LENGTH, required=False, widget=widget, **kwargs
        )


class RowFilter(forms.ModelChoiceField[Any]):
    """A row that is not one's own answers 404, as it would in the path."""

    def __init__(self, rows: QuerySet[Any], label: Any) -> None:
        super().__init__(rows, label=label, required=False, empty_label=_("All"))

    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value)
        except ValidationError:
            raise Http404 from None


class PlantField(forms.ModelChoiceField[Plant]):
    def __init__(self, plants: QuerySet[Plant], required: bool = True) -> None:
        choose = None if len(plants) == 1 else _("Choose a plant")
        super().__init__(
            plants,
            label=_("Plant"),
            required=required,
            empty_label=choose if required else _("All plants"),
        )


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        one = super().clean
        return [one(file, initial) for file in data or [None]]
