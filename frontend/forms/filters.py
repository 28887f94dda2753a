"""Choices that live in the URL."""

from django import forms

from beltlab.streams.models import QuantityName
from estimators.copper.grades import PRESETS, Grade
from frontend.forms.fields import DecimalField, Form


class AgreementFilter(forms.Form):
    quantity = forms.ChoiceField(choices=QuantityName.choices, required=False)
    plant = forms.IntegerField(required=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=36500)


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
