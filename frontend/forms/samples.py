"""Finding samples, and changing which frames they have."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import Plant
from beltlab.frames.capture import in_utc
from beltlab.lab.models import Sample
from beltlab.lab.revising import streams_for
from estimators.errors import BadInput
from frontend.forms.fields import PlantField, TimeField
from frontend.forms.lab import ReasonForm

STATE_LABELS = {
    "": _("All"),
    "unmatched": _("Tested, but without frames"),
    "untested": _("Waiting for the lab"),
    "uncertain": _("Time less certain than the window is long"),
    "invalid": _("With an invalid test"),
    "by_scale": _("Taken from the belt scale"),
}
"""By the names of the annotations in `beltlab.lab.states`."""


class SampleFilter(forms.Form):
    plant = forms.Field()  # Holds its place in the order. `__init__` knows the choices.
    state = forms.ChoiceField(label=_("Show"), choices=list(STATE_LABELS.items()), required=False)
    code = forms.CharField(required=False, max_length=100)

    def __init__(self, plants: QuerySet[Plant], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["plant"] = PlantField(plants, required=False)


class PurposeForm(ReasonForm):
    purpose = forms.ChoiceField(
        choices=[each for each in Sample.Purpose.choices if each[0] != Sample.Purpose.BELT_SCALE]
    )
    field_order = ["purpose"]


class WindowForm(ReasonForm):
    stream = forms.Field()  # Replaced in `__init__`, which knows the sample.
    starts_at = TimeField(
        label=_("From"), required=True, help_text=_("At the camera, in the plant's time.")
    )
    ends_at = TimeField(label=_("To"), required=True)
    field_order = ["stream", "starts_at", "ends_at"]

    def __init__(self, sample: Sample, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._plant = sample.plant
        fitting = sample.plant.streams.filter(pk__in=[each.pk for each in streams_for(sample)])
        self.fields["stream"] = forms.ModelChoiceField(fitting, empty_label=None)

    def clean(self) -> dict[str, Any]:
        """Turn the plant's wall-clock times into UTC."""
        cleaned = dict(self.cleaned_data)
        try:
            for name in ("starts_at", "ends_at"):
                if name in cleaned:
                    cleaned[name] = in_utc(cleaned[name], self._plant.zone)
        except BadInput as error:
            raise ValidationError(str(error)) from None
        return cleaned
