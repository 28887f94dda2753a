"""Scheduling a report."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.accounts.models import Plant
from beltlab.languages.catalogue import ENGLISH, LANGUAGES, active_language
from beltlab.reports.mailing import readers
from beltlab.reports.models import Schedule
from beltlab.streams.quantities import quantity_choices
from frontend.forms.fields import PageForm, PlantField


def _report_choices() -> list[tuple[str, StrOrPromise]]:
    choices: list[tuple[str, StrOrPromise]] = [("", _("The period's output"))]
    for name, label in quantity_choices():
        choices.append((name, format_lazy(_("{quantity} against the lab"), quantity=label)))
    return choices


class ScheduleForm(PageForm):
    plant = forms.Field()  # Made in `__init__`. This keeps its place.
    against_lab = forms.ChoiceField(
        label=_("Report"),
        required=False,
        choices=_report_choices,
    )
    every = forms.ChoiceField(
        label=_("When"),
        choices=Schedule.Every.choices,
        help_text=_("At 06:30 by the plant's clock, for the day, week or month before."),
    )
    language = forms.TypedChoiceField(
        label=_("Language"),
        required=False,
        choices=LANGUAGES,
        initial=active_language,
        empty_value=ENGLISH,
    )
    recipients = forms.CharField(
        label=_("Mail it to"),
        required=False,
        max_length=5000,
        help_text=_("Addresses of people who may see the plant, with commas between them."),
    )

    def __init__(self, plants: QuerySet[Plant], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["plant"] = PlantField(plants)

    def clean_recipients(self) -> list[str]:
        text = self.cleaned_data["recipients"].lower()
        addresses = set(text.replace(",", " ").replace(";", " ").split())
        plant = self.cleaned_data.get("plant")
        if plant:
            strangers = addresses - set(readers(plant.pk))
            if strangers:
                raise ValidationError(
                    _("%(email)s has no role in this plant. Invite them first."),
                    params={"email": min(strangers)},
                )
        return sorted(addresses)
