"""Choices that live in the URL."""

from django import forms

from beltlab.streams.models import QuantityName


class AgreementFilter(forms.Form):
    quantity = forms.ChoiceField(choices=QuantityName.choices, required=False)
    plant = forms.IntegerField(required=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=36500)
