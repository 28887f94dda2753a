"""Training runs: choose, look at the samples, start, watch, cancel."""

from typing import Any

from django import forms
from django.contrib.admin import RelatedOnlyFieldListFilter, display
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.lab.matching import match_frames
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup
from beltlab.training import runs
from beltlab.training.datasets import offered_to
from beltlab.training.from_uploads import opened
from beltlab.training.models import TrainingRun
from estimators.errors import BadInput
from frontend.admin.scoped import Scoped, access_in, page_of, with_plant
from frontend.downloads import stored, training_report
from frontend.forms.fields import is_id

CHOSEN = (
    "stream",
    "quantity",
    "recipe",
    "since",
    "until",
    "seed",
    "steps",
    "augment",
    "grid_search",
)


class RunForm(forms.ModelForm[TrainingRun]):
    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        try:
            if given["upload"]:
                opened(given["upload"])
            runs.check(TrainingRun(**{name: given[name] for name in (*CHOSEN, "upload")}))
        except BadInput as error:
            raise ValidationError(str(error)) from None
        if given["upload"] and given["sisters"]:
            raise ValidationError(_("A run on an upload learns from that alone, without sisters."))
        if any(
            given["quantity"] not in s.quantities or s == given["stream"] for s in given["sisters"]
        ):
            raise ValidationError(_("A sister must be another stream that measures the same."))
        return given


def start(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    run.left_out = sorted({int(pk) for pk in request.POST.getlist("out") if is_id(pk)})
    runs.launch(run)
    return str(_("The run has started."))


def cancel(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    runs.cancel(run, access.name)
    return str(_("The run is cancelled, unless it had ended."))


@transaction.atomic
def use(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    if not run.output:
        raise BadInput(_("This run made no outline or particle model."))
    change_setup(run.stream, attachments.parts_of_model(attachments.load(run.output.name)))
    audit(access.name, f"Made {run.stream} measure with the result of {run}.", run.stream.plant_id)
    return str(
        _("It is in the set-up from now on. A calibration keeps its own outlines until replaced.")
    )


def progress(request: HttpRequest, access: Access, run: TrainingRun) -> HttpResponseBase:
    return (
        render(request, "admin/beltlab/progress.html", {"run": run})
        if run.is_open
        else HttpResponseClientRefresh()
    )


class RunAdmin(Scoped):
    path = "training-runs"
    posts = {"start": start, "cancel": cancel, "use": use}
    gets = {
        "progress": progress,
        "output": lambda request, access, run: stored(f"run-{run.pk}.safetensors", run.output),
        "report": lambda request, access, run: training_report(run.report),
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
    list_display = ["__str__", "where", "quantity", "recipe", "state", "started_by", "created_at"]
    list_filter = ["state", "quantity", ("stream__plant", RelatedOnlyFieldListFilter)]
    list_select_related = ["stream__plant"]
    ordering = ["-pk"]

    @display(description=_("stream"))
    def where(self, run: TrainingRun) -> str:
        return with_plant(run.stream)

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        for name in self.autocomplete_fields:
            field = form.base_fields[name]
            field.widget = field.widget.widget  # Without the links that add and change a stream.
            field.queryset = access_in(request).all(Stream, Action.TRAIN)
            field.label_from_instance = with_plant
        return form

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> Any:
        one_button = {"show_save_and_continue": False, "show_save_and_add_another": False}
        return super().render_change_form(request, context | one_button, **kwargs)

    def save_model(
        self, request: HttpRequest, obj: TrainingRun, form: RunForm, change: bool
    ) -> None:
        if upload := form.cleaned_data["upload"]:
            upload.seek(0)
            obj.upload = attachments.store(upload.read(), "uploads", ".zip")
        obj.started_by = access_in(request).name
        obj.material_id = obj.material_id or obj.stream.material_id_at(timezone.now())
        obj.save()
        if upload:
            runs.launch(obj)

    def response_add(self, request: HttpRequest, obj: TrainingRun, *args: Any) -> HttpResponseBase:
        return redirect(page_of(obj))

    def details(self, request: HttpRequest, access: Access, row: TrainingRun) -> HttpResponseBase:
        sisters = list(access.all(Stream, Action.TRAIN).filter(pk__in=row.sisters.values("pk")))
        offered = []
        for stream in (row.stream, *sisters) if row.state == TrainingRun.State.DRAFT else ():
            match_frames(stream.plant)
            offered.append((stream, offered_to(row, stream)[::-1]))
        context = {
            "title": f"{row}: {with_plant(row.stream)}",
            "run": row,
            "sisters": list(map(with_plant, sisters)),
            "offered": offered,
        }
        return self.render(request, row, "run.html", context)
