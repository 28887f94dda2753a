"""Choices that live in the URL."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import QuantityName
from estimators.copper.grades import PRESETS, Grade
from frontend.forms.fields import DecimalField, Form, PlantField


class AgreementFilter(forms.Form):
    quantity = forms.ChoiceField(choices=QuantityName.choices, required=False)
    plant = forms.IntegerField(required=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=36500)


class ExportChoice(Form):
    plant = forms.Field()
    format = forms.ChoiceField(choices=list(FORMATS.items()))

    def __init__(self, plants: QuerySet[Plant], *args: Any) -> None:
        super().__init__(*args, auto_id="export_%s")
        self.fields["plant"] = PlantField(plants)


class GradeChoice(Form):
    grade = forms.ChoiceField(
        label="Target grade",
        required=False,
        choices=[
            ("", "None, or the limits below"),
            *((g.name, f"{g.name}: {g.low_pct:g} to {g.high_pct:g} %") for g in PRESETS),
        ],
    )
    low = DecimalField(label="At least, % Cu", required=False, min_value=0, max_value=100)
    high = DecimalField(label="At most, % Cu", required=False, min_value=0, max_value=100)

    def chosen(self) -> Grade | None:
        if not self.is_valid():
            return None
        name, low, high = (self.cleaned_data[field] for field in ("grade", "low", "high"))
        if name or (low is None and high is None):
            return next((grade for grade in PRESETS if grade.name == name), None)
        low, high = sorted((low or 0, 100 if high is None else high))
        return Grade("the limits", low, high)
