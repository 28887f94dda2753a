"""The forms that make a training run. Each asks only what its stream can learn."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.training import runs
from beltlab.training.automation import InheritedOptions, inherited_options
from beltlab.training.datasets import materials_carried_by
from beltlab.training.from_uploads import open_zip
from beltlab.training.models import (
    MOST_STEPS,
    RECIPE_CHOICES,
    UPLOAD_NAME_LENGTH,
    TrainingRun,
    learnable_choices,
)
from estimators.errors import BadInput
from estimators.learning.request import SEGMENTER
from estimators.particles.kind import PARTICLES
from frontend.admin.scoped import name_with_plant
from frontend.forms.fields import DayField, PageForm, WholeNumberField

_FOR_STONES = ("steps", "keeps_outliner", "augment", "grid_search")
"""The fields that only a stream of particle size is asked."""
_RARELY_NEEDED = ("seed", "sisters", *_FOR_STONES)
_NO_SISTER = _("A sister must be another stream that measures the same.")


class StreamField(forms.ModelChoiceField[Stream]):
    def label_from_instance(self, obj: Stream) -> str:
        return name_with_plant(obj)


class SistersField(forms.ModelMultipleChoiceField[Stream]):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, obj: Stream) -> str:
        return name_with_plant(obj)


class StreamChoice(PageForm):
    def __init__(self, streams: QuerySet[Stream], *args: Any) -> None:
        super().__init__(*args)
        self.fields["stream"] = StreamField(
            streams,
            label=_("Stream"),
            empty_label=_("Choose a stream"),
            error_messages={"invalid_choice": _("There is no such stream. Choose one.")},
        )


class RunForm(PageForm):
    """What runs of both sources ask."""

    AIDS: tuple[str, ...] = ()
    """What else than its quantities a stream of particle size can learn from this source."""

    quantity = forms.ChoiceField(
        label=_("What to learn"),
        error_messages={"invalid_choice": _("This stream cannot learn that here.")},
    )
    recipe = forms.ChoiceField(label=_("Recipe"), choices=RECIPE_CHOICES)
    seed = WholeNumberField(
        label=_("Seed"),
        initial=0,
        min_value=0,
        max_value=runs.MOST_SEED,
        help_text=_("The same samples and seed give the same model."),
    )
    steps = WholeNumberField(
        label=_("Steps"),
        required=False,
        min_value=1,
        max_value=MOST_STEPS,
        help_text=_("For outlines. Empty for 300."),
    )

    field_order = ["upload", "quantity", "material", "since", "until", "recipe"]

    def __init__(self, stream: Stream, streams: QuerySet[Stream], *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.stream = stream
        self.streams = streams
        self.run = TrainingRun(stream=stream)
        learnable = [*stream.quantities, *(self.AIDS if stream.has_outlines else ())]
        quantity_field: Any = self.fields["quantity"]
        quantity_field.choices = [each for each in learnable_choices() if each[0] in learnable]
        self.fields["material"] = forms.ModelChoiceField(
            materials_carried_by(stream),
            label=_("Material"),
            required=False,
            empty_label=_("The one on the stream now"),
            error_messages={"invalid_choice": runs.NOT_CARRIED},
        )
        self.order_fields(self.field_order)
        if not stream.has_outlines:
            self.fields = {name: f for name, f in self.fields.items() if name not in _FOR_STONES}

    @property
    def usual_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in _RARELY_NEEDED]

    @property
    def rare_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in _RARELY_NEEDED]

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        options = {name: value for name, value in self.cleaned_data.items() if name != "sisters"}
        self.run = TrainingRun(stream=self.stream, **options)
        if not self.run.material_id:
            self.run.material_id = self.stream.material_id_at(timezone.now())
        try:
            runs.check(self.run)
        except BadInput as error:
            raise ValidationError(str(error)) from None
        return self.cleaned_data

    def save(self, started_by: str) -> TrainingRun:
        raise NotImplementedError


class SamplesRunForm(RunForm):
    """A run on the stream's own samples or frames. It starts from the live model's choices."""

    AIDS = (SEGMENTER,)

    since = DayField(label=_("First day"), help_text=_("Older samples pull the model back."))
    until = DayField(label=_("Last day"))
    keeps_outliner = forms.BooleanField(
        label=_("Keep the live model's outlines"),
        required=False,
        help_text=_("Even if there are newer ones."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        measured = set(self.stream.quantities)
        others = self.streams.exclude(pk=self.stream.pk)
        alike_ids = [other.pk for other in others if measured & set(other.quantities)]
        self.fields["sisters"] = SistersField(
            others.filter(pk__in=alike_ids),
            label=_("Also learn from these sister streams"),
            required=False,
            error_messages={"invalid_choice": _NO_SISTER},
        )
        self.initial = {**self._inherited(*self._asked_for()), **self.initial}

    @property
    def rare_fields(self) -> list[forms.BoundField]:
        """Leave out the choice of sisters where there are none."""
        has_sisters = self.fields["sisters"].queryset.exists()  # type: ignore[attr-defined]
        return [f for f in super().rare_fields if f.name != "sisters" or has_sisters or f.errors]

    def _asked_for(self) -> tuple[str, int | None]:
        """Give the quantity and the material with which the form opens."""
        quantity = self.initial.get("quantity", self.stream.quantities[0])
        return quantity, self.initial.get("material", self.stream.material_id_at(timezone.now()))

    def _inherited(self, quantity: str, material_id: int | None) -> InheritedOptions:
        return inherited_options(DeploymentHistory(self.stream, quantity).live(material_id))

    def clean(self) -> dict[str, Any]:
        given = super().clean()
        if self.errors:
            return given
        if self.run.teaches and given["sisters"]:
            raise ValidationError(
                _("A stream learns outlines from its own frames, without sisters.")
            )
        open_teachings = runs.teachings_of(self.stream).filter(state__in=TrainingRun.OPEN_STATES)
        if self.run.teaches and open_teachings.exists():
            raise ValidationError(
                _("This stream is being taught. Wait for that run, or cancel it.")
            )
        if any(self.run.quantity not in sister.quantities for sister in given["sisters"]):
            raise ValidationError(_NO_SISTER)
        return given

    @transaction.atomic
    def save(self, started_by: str) -> TrainingRun:
        """Save a draft. A teaching has no samples to choose from, and starts at once."""
        run = self.run
        run.started_by = started_by
        run.left_out = self._inherited(run.quantity, run.material_id).get("left_out", [])
        run.save()
        run.sisters.set(self.cleaned_data["sisters"])
        if run.teaches:
            runs.launch(run)
        return run


class UploadRunForm(RunForm):
    AIDS = (PARTICLES.name, SEGMENTER)

    upload = forms.FileField(
        label=_("Zip file"),
        max_length=UPLOAD_NAME_LENGTH,
        help_text=_("Images with a labels file or, for outlines, masks, COCO or LabelMe files."),
    )
    augment = forms.BooleanField(
        label=_("Multiply the images tenfold"),
        required=False,
        help_text=_("For single particles, by the published method."),
    )
    grid_search = forms.BooleanField(
        label=_("Try 120 settings"),
        required=False,
        help_text=_("For single particles, by the published method."),
    )

    def clean_upload(self) -> Any:
        upload = self.cleaned_data["upload"]
        try:
            open_zip(upload)
        except BadInput as error:
            raise ValidationError(str(error)) from None
        return upload

    def save(self, started_by: str) -> TrainingRun:
        upload = self.cleaned_data["upload"]
        upload.seek(0)
        run = self.run
        run.started_by = started_by
        run.upload_name = upload.name
        run.upload = attachments.store(upload.read(), "uploads", ".zip")
        with transaction.atomic():
            run.save()
            runs.launch(run)
        return run
