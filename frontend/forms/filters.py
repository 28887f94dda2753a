"""Choices that live in the URL."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.models import Lab
from beltlab.products.limits import Limit
from beltlab.products.presets import GRADES
from beltlab.registry.models import ModelVersion
from beltlab.reports.production import STEPS
from beltlab.reports.validation import seen_in
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices
from frontend.forms.fields import (
    DayField,
    DecimalField,
    Form,
    PlantField,
    RowFilter,
    TimeField,
    is_id,
)


class PeriodFilter(Form):
    since = DayField(label=_("From"))
    until = DayField(label=_("To"))
    by = forms.ChoiceField(
        label=_("Steps"),
        required=False,
        choices=[("", _("as fits")), *((name, words) for name, (words, _most) in STEPS.items())],
    )


class AgreementFilter(Form):
    """A stream and a model version are chosen by following a link."""

    quantity = forms.ChoiceField(
        label=_("Quantity"),
        required=False,
        choices=[("", _("The latest tested")), *quantity_choices()],
    )

    def __init__(self, access: Access, *args: Any) -> None:
        super().__init__(*args)
        self.fields |= {
            "plant": RowFilter(access.all(Plant), _("Plant")),
            "material": RowFilter(seen_in(access, Material), _("Material")),
            "lab": RowFilter(seen_in(access, Lab), _("Lab")),
            "since": DayField(label=_("From")),
            "until": DayField(label=_("To")),
        }
        for name, model, label in (
            ("stream", Stream, _("Stream")),
            ("version", ModelVersion, _("Model")),
        ):
            if given := self.data.get(name):
                rows = access.all(model).filter(pk=int(given) if is_id(given) else 0)
                self.fields[name] = RowFilter(rows, label)


class EvidenceFilter(forms.Form):
    quantity = forms.ChoiceField(choices=quantity_choices)
    starts_at = TimeField(required=True)
    ends_at = TimeField(required=True)


class ExportChoice(Form):
    plant = forms.Field()
    format = forms.ChoiceField(choices=list(FORMATS.items()))

    def __init__(self, plants: QuerySet[Plant], *args: Any) -> None:
        super().__init__(*args, auto_id="export_%s")
        self.fields["plant"] = PlantField(plants)


class GradeChoice(Form):
    grade = forms.ChoiceField(
        label=_("Target grade"),
        required=False,
        choices=[
            ("", _("The running batch's, or the limits below")),
            *((name, f"{name}: {g.low_pct:g} to {g.high_pct:g} %") for name, g in GRADES.items()),
        ],
    )
    low = DecimalField(label=_("At least, % Cu"), required=False, min_value=0, max_value=100)
    high = DecimalField(label=_("At most, % Cu"), required=False, min_value=0, max_value=100)

    def chosen(self) -> tuple[str, Limit] | None:
        if not self.is_valid():
            return None
        name, low, high = (self.cleaned_data[field] for field in ("grade", "low", "high"))
        if name or (low is None and high is None):
            return (name, GRADES[name]) if name else None
        low, high = sorted((low or 0, 100 if high is None else high))
        return str(_("the limits")), Limit(None, low, high)
