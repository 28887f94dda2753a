"""Forms that put a mistake right."""

from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Max
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.frames.capture import in_utc
from beltlab.frames.models import Frame
from beltlab.streams.models import Batch, ProductVersion
from estimators.errors import BadInput
from frontend.forms.fields import MaterialField, PageForm, TimeField
from frontend.forms.products import products_for


class NameForm(PageForm):
    name = forms.CharField(label=_("Name"), max_length=NAME_LENGTH)


class _PlantTimesForm(PageForm):
    """Its stored times are shown and typed by the plant's clock, to the second."""

    def __init__(
        self, plant: Plant, times: dict[str, datetime | None], posted: QueryDict | None
    ) -> None:
        self._plant = plant
        self._stored = times
        initial = {
            name: time.astimezone(plant.zone).replace(tzinfo=None, microsecond=0) if time else None
            for name, time in times.items()
        }
        super().__init__(posted, initial=initial)

    def clean(self) -> None:
        for name, stored in self._stored.items():
            typed = self.cleaned_data.get(name)
            if typed is None:
                continue
            try:
                is_unchanged = typed == self.initial[name]
                self.cleaned_data[name] = (
                    stored if is_unchanged else in_utc(typed, self._plant.zone)
                )
            except BadInput as error:
                self.add_error(name, ValidationError(str(error)))


class FrameTimeForm(_PlantTimesForm):
    captured_at = TimeField(required=True, label=_("Taken at"), help_text=_("The plant's time."))

    def __init__(self, frame: Frame, posted: QueryDict | None) -> None:
        super().__init__(frame.stream.plant, {"captured_at": frame.captured_at}, posted)


class MendBatchForm(_PlantTimesForm):
    name = forms.CharField(label=_("Name"), max_length=NAME_LENGTH)
    starts_at = TimeField(required=True, label=_("Started"), help_text=_("The plant's time."))
    ends_at = TimeField(label=_("Ended"), help_text=_("Empty while it is running."))
    product = forms.Field()  # Made in `__init__`. This keeps its place.
    material = MaterialField()

    def __init__(self, access: Access, batch: Batch, posted: QueryDict | None) -> None:
        times = {"starts_at": batch.starts_at, "ends_at": batch.ends_at}
        super().__init__(batch.stream.plant, times, posted)
        others: dict[str, Any] = {
            "name": batch.name,
            "product": batch.product_id,
            "material": batch.material.name if batch.material else "",
        }
        self.initial = {**self.initial, **others}
        offered = products_for(access, batch.stream).annotate(newest=Max("versions"))
        ids = list(offered.values_list("newest", flat=True))
        if batch.product_id:
            ids.append(batch.product_id)
        versions = ProductVersion.objects.filter(pk__in=ids).select_related("product")
        self.fields["product"] = forms.ModelChoiceField(
            versions.order_by("product__name", "number"),
            label=_("Product"),
            required=False,
            empty_label=_("None"),
        )
