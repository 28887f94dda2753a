"""Photos and lab files."""

from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.frames.codes import CODE_LENGTH
from beltlab.lab.importing import Changed
from estimators.images import SUFFIXES
from frontend.forms.fields import Form, SeveralFilesField, SeveralFilesInput


class PhotosForm(Form):
    photos = SeveralFilesField(
        label="Drop photos here, or choose them",
        allow_empty_file=True,
        widget=SeveralFilesInput(attrs={"accept": ",".join(SUFFIXES), "class": "drop"}),
    )
    sample = forms.CharField(
        label="Sample code",
        max_length=CODE_LENGTH,
        required=False,
        help_text="If this material goes to the lab.",
    )
    captured_at = forms.CharField(
        label="Taken at",
        required=False,
        widget=forms.TextInput(attrs={"type": "datetime-local"}),
        help_text="The plant's time. Empty for now.",
    )

    def clean_captured_at(self) -> datetime | None:
        text = self.cleaned_data["captured_at"]
        try:
            return datetime.fromisoformat(text) if text else None
        except ValueError:
            raise ValidationError("Give a time like 2027-03-31 14:05.") from None


class FaceForm(Form):
    photo = forms.FileField(
        label="Take or drop a photo of the cut face",
        allow_empty_file=True,
        widget=forms.FileInput(
            attrs={"accept": "image/*", "class": "drop", "data-send-at-once": True}
        ),
    )
    sample = PhotosForm.base_fields["sample"]
    field_order = ["sample", "photo"]


class LabForm(Form):
    plant = forms.Field()
    file = forms.FileField(
        label="Drop the results here, or choose the file",
        allow_empty_file=True,
        widget=forms.FileInput(attrs={"class": "drop"}),
    )
    lab = forms.CharField(
        max_length=NAME_LENGTH, required=False, help_text="Empty for the plant's own."
    )
    changed = forms.ChoiceField(
        label="If a sample already has another value",
        choices=Changed.choices,
        initial=Changed.REFUSE,
        widget=forms.RadioSelect,
    )
    reason = forms.CharField(label="Reason for a correction", max_length=1000, required=False)

    def __init__(self, plants: QuerySet[Plant], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["plant"] = forms.ModelChoiceField(
            plants, empty_label=None if len(plants) == 1 else "Choose a plant"
        )
