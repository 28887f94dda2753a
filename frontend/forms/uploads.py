"""Photos that are sent through a page."""

from django import forms
from django.utils.translation import gettext_lazy as _

from beltlab.frames.codes import CODE_LENGTH
from estimators.files.images import SUFFIXES
from frontend.forms.fields import PageForm, SeveralFilesField, SeveralFilesInput, TimeField


class PhotosForm(PageForm):
    photos = SeveralFilesField(
        label=_("Drop photos here, or choose them"),
        allow_empty_file=True,
        widget=SeveralFilesInput(attrs={"accept": ",".join(SUFFIXES), "class": "drop"}),
    )
    sample = forms.CharField(
        label=_("Sample code"),
        max_length=CODE_LENGTH,
        required=False,
        help_text=_("If this material goes to the lab."),
    )
    captured_at = TimeField(label=_("Taken at"), help_text=_("The plant's time. Empty for now."))


class FaceForm(PageForm):
    photo = forms.FileField(
        label=_("Take or drop a photo of the cut face"),
        allow_empty_file=True,
        widget=forms.FileInput(
            attrs={"accept": "image/*", "class": "drop", "data-send-at-once": True}
        ),
    )
    sample = PhotosForm.base_fields["sample"]
    field_order = ["sample", "photo"]
