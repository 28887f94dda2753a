"""Choices that live in the URL."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import M
from beltlab.lab.models import Lab
from beltlab.registry.models import ModelVersion
from beltlab.reports.production import STEPS
from beltlab.reports.validation import seen_in
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices
from frontend.forms.fields import (
    DayField,
    PageForm,
    PlantField,
    RowFilter,
    TimeField,
    is_id,
)

_STEP_CHOICES = [(name, words) for name, (words, _most) in STEPS.items()]


class PeriodFilter(PageForm):
    since = DayField(label=_("From"))
    until = DayField(label=_("To"))
    by = forms.ChoiceField(
        label=_("Steps"), required=False, choices=[("", _("as fits")), *_STEP_CHOICES]
    )


class AgreementFilter(PageForm):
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
        # These two are chosen by following a link. So they show only then, with that one choice.
        stream_id = self.data.get("stream")
        if stream_id:
            streams = _only_row(access.all(Stream), stream_id)
            if not any(self._has_left(stream, stream.quantities) for stream in streams):
                self.fields["stream"] = RowFilter(streams, _("Stream"))
        version_id = self.data.get("version")
        if version_id:
            versions = _only_row(access.all(ModelVersion), version_id)
            if not any(self._has_left(each.stream, [each.quantity]) for each in versions):
                self.fields["version"] = RowFilter(versions, _("Model"))

    def _has_left(self, stream: Stream, quantities: Sequence[str]) -> bool:
        """Tell whether another plant or quantity was chosen since a link led to that stream."""
        plant_id = self.data.get("plant")
        quantity = self.data.get("quantity")
        is_other_plant = plant_id and plant_id != str(stream.plant_id)
        is_other_quantity = quantity and quantity not in quantities
        return bool(is_other_plant or is_other_quantity)


def _only_row(rows: QuerySet[M], id_text: str) -> QuerySet[M]:
    if not is_id(id_text):
        return rows.none()
    return rows.filter(pk=int(id_text))


class EvidenceFilter(forms.Form):
    quantity = forms.ChoiceField(choices=quantity_choices)
    starts_at = TimeField(required=True)
    ends_at = TimeField(required=True)


class ExportChoice(PageForm):
    plant = forms.Field()  # Holds its place in the order. `__init__` knows the choices.
    format = forms.ChoiceField(choices=list(FORMATS.items()))

    def __init__(self, plants: QuerySet[Plant], *args: Any) -> None:
        super().__init__(*args, auto_id="export_%s")
        self.fields["plant"] = PlantField(plants)
