"""Form fields for what plants type."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from estimators.errors import BadInput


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


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        one = super().clean
        return [one(file, initial) for file in data or [None]]
