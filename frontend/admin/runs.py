"""Training runs: choose, look at the samples, start, watch, cancel."""

from typing import Any

from django import forms
from django.contrib.admin import RelatedOnlyFieldListFilter, display
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.lab.matching import match_frames
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup
from beltlab.training import runs, taught_weights
from beltlab.training.datasets import offered_to
from beltlab.training.from_uploads import open_zip
from beltlab.training.models import CheckedFrame, TrainingRun
from estimators.errors import BadInput
from frontend.admin.scoped import ScopedAdmin, access_in, admin_url_of, name_with_plant
from frontend.admin.teachings import shown_teaching
from frontend.downloads import download_stored, training_report
from frontend.forms.fields import is_id

CHECKED_FIELDS = (
    "stream",
    "quantity",
    "recipe",
    "since",
    "until",
    "seed",
    "steps",
    "augment",
    "grid_search",
    "upload",
)
"""The fields that decide whether a run can work."""


class RunForm(forms.ModelForm[TrainingRun]):
    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        try:
            if given["upload"]:
                # Opening refuses what is no zip file.
                open_zip(given["upload"])
            run = TrainingRun(**{name: given[name] for name in CHECKED_FIELDS})
            runs.check(run)
        except BadInput as error:
            raise ValidationError(str(error)) from None
        if given["upload"] and given["sisters"]:
            raise ValidationError(_("A run on an upload learns from that alone, without sisters."))
        if run.teaches and given["sisters"]:
            raise ValidationError(
                _("A stream learns outlines from its own frames, without sisters.")
            )
        if run.teaches and runs.teachings_of(run.stream).filter(state__in=run.OPEN_STATES).exists():
            raise ValidationError(
                _("This stream is being taught. Wait for that run, or cancel it.")
            )
        for sister in given["sisters"]:
            if sister == given["stream"] or given["quantity"] not in sister.quantities:
                raise ValidationError(_("A sister must be another stream that measures the same."))
        return given


def start(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    """Start a draft, without the samples that are ticked to be left out."""
    sample_ids = {int(text) for text in request.POST.getlist("out") if is_id(text)}
    run.left_out = sorted(sample_ids)
    runs.launch(run)
    return gettext("The run has started.")


def cancel(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    runs.cancel(run, access.name)
    return gettext("The run is cancelled, unless it had ended.")


@transaction.atomic
def use_output(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    """Put the run's outline or particle model into its stream's set-up."""
    if run.teaches:
        return taught_weights.use(run, access.name)
    if not run.output:
        raise BadInput(_("This run made no outline or particle model."))
    model = attachments.load(run.output.name)
    change_setup(run.stream, attachments.parts_of_model(model))
    audit(access.name, f"Made {run.stream} measure with the result of {run}.", run.stream.plant_id)
    return gettext(
        "It is in the set-up from now on. A calibration keeps its own outlines until replaced."
    )


def roll_back(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    return taught_weights.take_back(run, access.name)


def show_picture(request: HttpRequest, access: Access, run: TrainingRun) -> HttpResponseBase:
    """Show one of the pictures of a checked frame. Those are counted from 0."""
    frames = CheckedFrame.objects.filter(teaching__run=run).order_by("pk")
    numbered = {str(number): frame for number, frame in enumerate(frames)}
    frame = numbered.get(request.GET.get("frame", ""))
    name = request.GET.get("of", "")
    if frame is None or name not in CheckedFrame.PICTURES:
        raise Http404
    return FileResponse(getattr(frame, name).open("rb"), content_type="image/jpeg")


def poll_progress(request: HttpRequest, access: Access, run: TrainingRun) -> HttpResponseBase:
    if run.is_open:
        return render(request, "admin/beltlab/progress.html", {"run": run})
    return HttpResponseClientRefresh()


def download_output(request: HttpRequest, access: Access, run: TrainingRun) -> HttpResponseBase:
    return download_stored(f"run-{run.pk}.safetensors", run.output)


def show_report(request: HttpRequest, access: Access, run: TrainingRun) -> HttpResponseBase:
    return training_report(run.report)


class RunAdmin(ScopedAdmin):
    url_segment = "training-runs"
    actions_by_post = {"start": start, "cancel": cancel, "use": use_output, "roll-back": roll_back}
    actions_by_get = {
        "progress": poll_progress,
        "output": download_output,
        "report": show_report,
        "picture": show_picture,
    }
    can_add = True

    form = RunForm
    autocomplete_fields = ["stream", "sisters"]
    fieldsets = [
        (None, {"fields": ["stream", "quantity", "recipe", "seed"]}),
        (
            _("From the lab's samples"),
            {"fields": ["since", "until", "material", "sisters", "keeps_outliner"]},
        ),
        (_("Or from an upload"), {"fields": ["upload", "steps", "augment", "grid_search"]}),
    ]
    list_display = [
        "__str__",
        "stream_name",
        "quantity",
        "recipe",
        "state",
        "started_by",
        "created_at",
    ]
    list_filter = ["state", "quantity", ("stream__plant", RelatedOnlyFieldListFilter)]
    list_select_related = ["stream__plant"]
    ordering = ["-pk"]

    @display(description=_("stream"))
    def stream_name(self, run: TrainingRun) -> str:
        return name_with_plant(run.stream)

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        for name in self.autocomplete_fields:
            field = form.base_fields[name]
            field.widget = field.widget.widget  # Without the links that add and change a stream.
            field.queryset = access_in(request).all(Stream, Action.TRAIN)
            field.label_from_instance = name_with_plant
        return form

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> Any:
        one_button = {"show_save_and_continue": False, "show_save_and_add_another": False}
        return super().render_change_form(request, context | one_button, **kwargs)

    def save_model(
        self, request: HttpRequest, obj: TrainingRun, form: RunForm, change: bool
    ) -> None:
        """Save a draft. A run without samples to choose from starts at once."""
        upload = form.cleaned_data["upload"]
        if upload:
            upload.seek(0)
            obj.upload = attachments.store(upload.read(), "uploads", ".zip")
        obj.started_by = access_in(request).name
        if not obj.material_id:
            obj.material_id = obj.stream.material_id_at(timezone.now())
        obj.save()
        if upload or obj.teaches:
            runs.launch(obj)

    def response_add(self, request: HttpRequest, obj: TrainingRun, *args: Any) -> HttpResponseBase:
        return redirect(admin_url_of(obj))

    def detail_page(
        self, request: HttpRequest, access: Access, run: TrainingRun
    ) -> HttpResponseBase:
        own_streams = access.all(Stream, Action.TRAIN)
        sisters = list(own_streams.filter(pk__in=run.sisters.values("pk")))
        offered_by_stream = {}
        if run.state == TrainingRun.State.DRAFT:
            for stream in [run.stream, *sisters]:
                match_frames(stream.plant)
                offered_by_stream[stream] = list(reversed(offered_to(run, stream)))
        context = {
            "title": f"{run}: {name_with_plant(run.stream)}",
            "run": run,
            "shown": shown_teaching(run),
            "sisters": [name_with_plant(sister) for sister in sisters],
            "offered": list(offered_by_stream.items()),
        }
        return self.render(request, run, "admin/beltlab/run.html", context)
