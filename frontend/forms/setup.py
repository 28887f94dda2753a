"""The first owner, plants, streams and their cameras."""

from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH
from beltlab.streams import attachments
from beltlab.streams.models import MAX_SPEED_M_S, Basis, Stream
from beltlab.streams.models.setup_version import MAX_SCALE_TRAVEL_TIME_S
from beltlab.streams.quantities import quantity_choices
from beltlab.streams.thinned import LEAST_DAYS
from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.files.images import SUFFIXES, verify_reference
from estimators.imaging.camera import BIT_DEPTH_RANGE, SCALE_RANGE_MM_PER_PX, Box
from estimators.imaging.marked import (
    Rectangle,
    objects_text,
    parse_objects,
    parse_polygon,
    polygon_text,
)
from estimators.sieving.curve import parse_sieves
from frontend.forms.fields import (
    DecimalField,
    MaterialField,
    PageForm,
    ParsedField,
    WholeNumberField,
)
from frontend.stream_subjects import subjects

_FINEST_MM_PER_PX, _COARSEST_MM_PER_PX = SCALE_RANGE_MM_PER_PX
_LEAST_BITS, _MOST_BITS = BIT_DEPTH_RANGE
_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S

_CLOCK_INPUT = forms.TimeInput(format="%H:%M", attrs={"type": "time"})


def _time_zone_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(available_timezones())]


class OwnerForm(PageForm):
    organisation = forms.CharField(max_length=NAME_LENGTH)
    email = forms.EmailField(label=_("Your e-mail address"), max_length=254)
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text=_("At least 10 characters."),
    )


class PlantForm(PageForm):
    name = forms.CharField(max_length=NAME_LENGTH)
    time_zone = forms.ChoiceField(
        choices=_time_zone_choices,
        initial="UTC",
        widget=forms.Select(attrs={"data-guess-zone": True}),
        help_text=_("Times are shown, and days are counted, in it."),
    )


class PlantSettingsForm(PlantForm):
    linear_sizes = forms.BooleanField(
        label=_("Interpolate D50 and its kin on size, not on log size"),
        required=False,
        help_text=_("Choose as your lab does. The two can differ by several percent."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The browser's zone must not replace one that has been chosen.
        del self.fields["time_zone"].widget.attrs["data-guess-zone"]


class ShiftForm(PageForm):
    name = forms.CharField(label=_("Shift"), max_length=NAME_LENGTH)
    starts = forms.TimeField(label=_("Starts"), input_formats=["%H:%M"], widget=_CLOCK_INPUT)
    ends = forms.TimeField(label=_("Ends"), input_formats=["%H:%M"], widget=_CLOCK_INPUT)


class CameraForm(PageForm):
    mm_per_px = DecimalField(
        label=_("Scale, mm per pixel"),
        required=False,
        min_value=_FINEST_MM_PER_PX,
        max_value=_COARSEST_MM_PER_PX,
    )
    roi = ParsedField(
        Box.parse, label=_("Region"), help_text=_("X,Y,W,H in pixels. Empty for the whole image.")
    )
    card = ParsedField(Box.parse, label=_("Grey card"), help_text=_("X,Y,W,H in pixels."))


class StreamForm(CameraForm):
    """Its page shows `looks_at` and the name. A program may send the others instead."""

    looks_at = forms.ChoiceField(
        choices=lambda: [(subject.key, subject.label) for subject in subjects()], required=False
    )
    name = forms.CharField(
        label=_("Name"), max_length=NAME_LENGTH, help_text=_("Such as 'Crusher belt'.")
    )
    quantities = forms.MultipleChoiceField(choices=quantity_choices, required=False)
    kind = forms.ChoiceField(choices=Stream.Kind.choices, required=False)
    material = MaterialField()

    def clean(self) -> dict[str, Any]:
        """Give the arguments of `create_stream`."""
        given = dict(self.cleaned_data)
        looks_at = given.pop("looks_at", "")
        for subject in subjects():
            if subject.key == looks_at:
                given |= {"quantities": [subject.quantity], "kind": subject.scene.kind}
        if not given.get("quantities"):
            raise ValidationError(_("Choose what the camera looks at."))
        return given


class MarksForm(PageForm):
    known_objects = ParsedField(
        parse_objects,
        objects_text,
        label=_("Balls or rulers"),
        help_text=_("Such as 'ball 310,80 390,80 120; ruler 200,900 620,905 300': X,Y X,Y mm."),
    )
    polygon = ParsedField(
        parse_polygon,
        polygon_text,
        label=_("Polygon"),
        help_text=_("X,Y X,Y X,Y and so on. Only what is inside counts."),
    )


class OwnScaleForm(MarksForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["known_objects"].required = True


class SetupForm(MarksForm, CameraForm):
    rectangle = ParsedField(
        Rectangle.parse,
        str,
        label=_("Rectangle"),
        help_text=_("For a camera at a slant: four corners as X,Y, then two sides in mm."),
    )
    mm_per_px_along = DecimalField(
        label=_("Scale down the image, mm per pixel"),
        required=False,
        help_text=_("Only if it differs, as with a line camera."),
        min_value=_FINEST_MM_PER_PX,
        max_value=_COARSEST_MM_PER_PX,
    )
    confirms_size = forms.BooleanField(
        label=_("The scale, the region and the card are right for the new image size"),
        required=False,
    )
    bit_depth = forms.IntegerField(
        label=_("Bit depth"),
        required=False,
        min_value=_LEAST_BITS,
        max_value=_MOST_BITS,
        help_text=_("Such as 12, if the camera uses only that many of its files' 16 bits."),
    )
    sieves_mm = ParsedField(parse_sieves, label=_("Sieves, mm"), help_text=_("Such as 2,4,5.6,8."))
    belt_speed_m_s = DecimalField(
        label=_("Belt speed, m/s"),
        required=False,
        min_value=0,
        max_value=MAX_SPEED_M_S,
        help_text=_("Time a mark over a known length. Frames that overlap need none."),
    )
    belt_direction_deg = DecimalField(
        label=_("Belt's direction in the image, degrees"),
        required=False,
        min_value=0,
        max_value=360,
        help_text=_("Empty or 0 for up or down, 90 for sideways. Frames that overlap show it."),
    )
    travel_time_s = DecimalField(
        label=_("Travel time to the sampling point, s"),
        help_text=_("Time a mark from the camera to where samples are taken or weighed."),
        required=False,
        min_value=0,
        max_value=_DAY_S,
    )
    scale_travel_time_s = DecimalField(
        label=_("Travel time to the belt scale, s"),
        help_text=_("From the camera. Negative if the scale comes first, and empty for 0."),
        required=False,
        min_value=-MAX_SCALE_TRAVEL_TIME_S,
        max_value=MAX_SCALE_TRAVEL_TIME_S,
    )
    sample_duration_s = DecimalField(
        label=_("How long taking a sample lasts, s"),
        required=False,
        min_value=0,
        max_value=_HOUR_S,
        help_text=_("The frames of that time are the sample's. Empty for 10."),
    )
    mass_basis = forms.ChoiceField(
        label=_("Masses are reported"), choices=Basis.choices, required=False
    )
    material = MaterialField(
        help_text=_("Name it as your other plants do, to borrow their samples. It is named once.")
    )
    camera_name = forms.CharField(
        label=_("Camera and lens"),
        max_length=NAME_LENGTH,
        required=False,
        help_text=_("If they change, the model is in doubt."),
    )
    dark = forms.FileField(
        label=_("Dark frame"), required=False, help_text=_("Taken with the lens capped.")
    )
    flat = forms.FileField(
        label=_("Flat field"), required=False, help_text=_("Of an even, neutral surface.")
    )
    model = forms.FileField(
        label=_("Outline or particle model"),
        required=False,
        help_text=_("A file from 'beltlab train segmenter' or 'beltlab train particles'."),
    )
    drop_files = forms.BooleanField(label=_("Stop using the files given earlier"), required=False)
    whole_past = forms.BooleanField(
        label=_("The camera always stood like this"),
        required=False,
        help_text=_(
            "Earlier photos are then estimated again. Otherwise the change counts from now."
        ),
    )

    def clean(self) -> dict[str, Any]:
        """Give the changes as `change_setup` takes them. A file that is not given stays as is."""
        changes = dict(self.cleaned_data)
        uploads = {name: changes.pop(name, None) for name in ("dark", "flat", "model")}
        if changes.pop("drop_files", False):
            changes |= dict.fromkeys(attachments.FIELDS, "")
        for name, upload in uploads.items():
            if not upload:
                continue
            try:
                if name == "model":
                    changes |= attachments.parts_of_model(upload.read())
                else:
                    changes[name] = Blob(upload.read())
                    verify_reference(changes[name])
            except BadInput as error:
                self.add_error(name, str(error))
        return changes

    def clean_mm_per_px_along(self) -> float | None:
        along: float | None = self.cleaned_data["mm_per_px_along"]
        if along and not self.cleaned_data.get("mm_per_px"):
            raise ValidationError(_("Give the scale across the image too."))
        return along


class SetupPhotoForm(PageForm):
    photo = forms.FileField(
        label=_("Drop a photo here, or choose one"),
        allow_empty_file=True,
        widget=forms.FileInput(
            attrs={"accept": ",".join(SUFFIXES), "class": "drop", "data-send-at-once": True}
        ),
    )


class ThinningForm(PageForm):
    after_days = WholeNumberField(
        label=_("Thin frames after, days"),
        required=False,
        min_value=LEAST_DAYS,
        max_value=36500,
        help_text=_("Empty to thin nothing more."),
    )


class RetentionForm(PageForm):
    keep_days = WholeNumberField(
        label=_("Keep images for, days"), required=False, min_value=1, max_value=36500
    )
    keep_gb = DecimalField(
        label=_("And at most, GB"), required=False, min_value=0.001, max_value=10**9
    )
    turnaround_days = WholeNumberField(
        label=_("The lab reports within, days"),
        min_value=0,
        max_value=3650,
        help_text=_("No younger image is removed, since a sample may yet turn out to have it."),
    )
