"""What a lab sends besides values: files, answers to questions, samples and reasons."""

from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab.revising import MAX_REASON_LENGTH
from beltlab.lab_reader.results import Reading, Taken
from frontend.forms.fields import PageForm, PlantField, TimeField

ANSWER_PREFIX = "answer:"


def _lab_field() -> forms.CharField:
    return forms.CharField(
        max_length=NAME_LENGTH,
        required=False,
        help_text=_("Empty for the plant's own."),
        widget=forms.TextInput(attrs={"list": "labs"}),
    )


class LabFileForm(PageForm):
    plant = forms.Field()  # Made in `__init__`. This keeps its place.
    file = forms.FileField(
        label=_("Drop the results here, or choose the file"),
        required=False,
        allow_empty_file=True,
        help_text=_("CSV, TSV, xlsx, xls, ods or AGS4, as the lab or the instrument saved it."),
        widget=forms.FileInput(attrs={"class": "drop"}),
    )
    pasted = forms.CharField(
        label=_("Or paste cells from a spreadsheet"),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3}),
    )
    lab = _lab_field()

    def __init__(self, plants: QuerySet[Plant], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["plant"] = PlantField(plants)

    def clean(self) -> dict[str, Any]:
        """Turn pasted cells into a file, so that both go the same way from here."""
        given = dict(self.cleaned_data)
        pasted = given.pop("pasted", "")
        has_cells = bool(pasted.strip())
        has_file = given.get("file") is not None
        if has_cells == has_file:
            raise ValidationError(_("Either choose a file or paste cells."))
        if has_cells:
            given["file"] = ContentFile(pasted.encode(), "pasted.tsv")
        return given


def answers_in(posted: QueryDict) -> dict[str, str]:
    """Collect a page's answers to the reader's questions, by each question's key."""
    answers = {}
    for name in posted:
        if name.startswith(ANSWER_PREFIX):
            answers[name.removeprefix(ANSWER_PREFIX)] = str(posted[name]).strip()

    rows = posted.getlist("leave_out")
    if "all" in rows:
        answers["leave_out"] = "all"
    else:
        answers["leave_out"] = ",".join(sorted(set(rows)))

    return {key: value for key, value in answers.items() if value}


class SampleForm(PageForm):
    """The sample whose result is being typed in."""

    sample = forms.CharField(
        label=_("Sample code"),
        max_length=CODE_LENGTH,
        widget=forms.TextInput(attrs={"list": "waiting", "autofocus": True}),
    )
    sampled_at = TimeField(
        label=_("Sampled at"),
        help_text=_("The plant's time. Needed only if no photo has the code."),
    )
    stream = forms.Field()  # Made in `__init__`. This keeps its place.
    lab = _lab_field()
    check_standard = forms.BooleanField(label=_("It is a check standard"), required=False)
    key = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)
    """New each time the form is shown, so that a form sent twice is saved once."""

    def __init__(self, belt_names: list[str], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if len(belt_names) > 1:
            # No belt is offered first: one that is left as it was would move the sample.
            choices = [("", _("As on record")), *((name, name) for name in belt_names)]
            self.fields["stream"] = forms.ChoiceField(
                label=_("Sampled from"), choices=choices, required=False
            )
        else:
            del self.fields["stream"]

    def applied_to(self, reading: Reading) -> Reading:
        """Add the sample's code, time and stream to the values that were typed."""
        given = self.cleaned_data
        sampled_at: datetime | None = given["sampled_at"]
        taken = None
        if sampled_at:
            # A time without seconds is known only to the minute.
            within_s = 1 if sampled_at.second else 60
            taken = Taken(sampled_at, within_s)
        return replace(
            reading,
            sample=tidy_code(given["sample"]),
            row=None,
            taken=taken,
            stream=given.get("stream", ""),
            check_standard=given["check_standard"],
        )


class ReasonForm(PageForm):
    reason = forms.CharField(
        max_length=MAX_REASON_LENGTH, help_text=_("It stays on record, with your name.")
    )
