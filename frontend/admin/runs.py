"""Training runs: choose, look at the samples, start, watch, cancel."""

from typing import Any

from django.contrib.admin import display
from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from beltlab.accounts.access import Access, Action
from beltlab.badges import Badge, Style
from beltlab.lab.matching import match_frames_in_steps
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.reports.wording import local
from beltlab.streams.models import Stream
from beltlab.training import runs, taught_weights, uploaded_parts
from beltlab.training.datasets import carries, materials_carried_by, offered_to
from beltlab.training.models import CheckedFrame, TrainingRun, learnable_choices
from estimators.errors import BadInput
from frontend.admin.guards import guard_setup_models
from frontend.admin.lists import Filters, choice_filter, link, pill
from frontend.admin.run_forms import SamplesRunForm, StreamChoice, UploadRunForm
from frontend.admin.scoped import (
    ScopedAdmin,
    access_in,
    admin_url_of,
    name_with_plant,
    plant_filter,
)
from frontend.admin.standing import standing_of
from frontend.admin.teachings import shown_teaching
from frontend.downloads import download_stored, training_report
from frontend.forms.fields import is_id

State = TrainingRun.State


def add_run(request: HttpRequest) -> HttpResponseBase:
    """Ask for the stream, and then for what a run on that stream needs."""
    access = access_in(request)
    streams = (
        access.all(Stream, Action.TRAIN).select_related("plant").order_by("plant__name", "name")
    )
    given = request.POST or request.GET
    choice = StreamChoice(streams, given if "stream" in given else None)
    if not choice.is_valid():
        return render(request, "admin/beltlab/choose_stream.html", {"form": choice})

    stream = choice.cleaned_data["stream"]
    is_upload = request.GET.get("source") == "upload" or "upload" in request.FILES
    form_class = UploadRunForm if is_upload else SamplesRunForm
    initial = _asked_for(request, stream)
    form = form_class(stream, streams, request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        return redirect(admin_url_of(form.save(access.name)))
    context = {"form": form, "stream": stream, "is_upload": is_upload}
    return render(request, "admin/beltlab/new_run.html", context)


def _asked_for(request: HttpRequest, stream: Stream) -> dict[str, object]:
    """Read the quantity and the material from the query, as far as the stream has them."""
    asked: dict[str, object] = {}
    if request.GET.get("quantity") in stream.quantities:
        asked["quantity"] = request.GET["quantity"]
    for material in materials_carried_by(stream):
        if request.GET.get("material") == str(material.pk):
            asked["material"] = material.pk
    return asked


def start(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    """Start a draft, without the samples that are ticked to be left out."""
    ticked_ids = {int(text) for text in request.POST.getlist("out") if is_id(text)}
    shown_ids = {pair.sample.pk for pairs in _offered(access, run).values() for pair in pairs}
    # Those beyond its dates stay left out, for a later run that reaches further back.
    run.left_out = sorted(ticked_ids | (set(run.left_out) - shown_ids))
    if runs.launch(run):
        return gettext("The run has started.")
    run.refresh_from_db()
    if run.state == State.CANCELLED:
        raise BadInput(gettext("This run was cancelled, and cannot start. Make a new one."))
    raise BadInput(gettext("This run was started before, so these choices were not taken."))


def cancel(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    runs.cancel(run, access.name)
    run.refresh_from_db()
    if run.state != State.CANCELLED:
        raise BadInput(gettext("The run had ended already."))
    return gettext("The run is cancelled.")


def use_output(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    """Put the run's outline or particle model into its stream's set-up."""
    guard_setup_models(request, run.stream, run)
    if run.teaches:
        return taught_weights.use(run, access.name)
    return uploaded_parts.use(run, access.name)


def roll_back(request: HttpRequest, access: Access, run: TrainingRun) -> str:
    guard_setup_models(request, run.stream, run)
    if run.teaches:
        return taught_weights.take_back(run, access.name)
    return uploaded_parts.take_back(run, access.name)


def _sisters(access: Access, run: TrainingRun) -> list[Stream]:
    return list(access.all(Stream, Action.TRAIN).filter(pk__in=run.sisters.values("pk")))


def _offered(access: Access, run: TrainingRun) -> dict[Stream, list[Pair]]:
    """List a draft's samples by stream, the newest first."""
    if run.state != State.DRAFT:
        return {}
    offered = {}
    for stream in [run.stream, *_sisters(access, run)]:
        match_frames_in_steps(stream.plant)
        offered[stream] = list(reversed(offered_to(run, stream)))
    return offered


def _state_of(run: TrainingRun) -> Badge:
    """Give its state. Done is not green, since the model may not have passed."""
    style = Style.BAD if run.state == State.FAILED else Style.OPEN
    return Badge(style, run.get_state_display())


def _standing_of_model(run: TrainingRun) -> Badge | None:
    if run.version is None:
        return None
    return standing_of(run.version, carries(run.stream, run.material_id))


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
        return render(request, "admin/beltlab/progress.html", {"run": run, "state": _state_of(run)})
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

    list_title = _("Training runs")
    when_empty = _("No run yet. A stream trains its first model once it has 10 samples.")
    list_display = ["number", "stream_name", "learns", "state_pill", "starter", "made"]
    list_select_related = ["stream__plant"]
    search_fields = ["stream__name", "stream__plant__name", "started_by", "upload_name"]
    ordering = ["-pk"]

    def filters(self, access: Access) -> Filters:
        return {
            "stream__plant__id__exact": plant_filter(access),
            "quantity__exact": choice_filter(_("Learns"), learnable_choices()),
            "state__exact": choice_filter(_("State"), State.choices),
        }

    def get_urls(self) -> list[URLPattern]:
        return [self.route("add/", add_run, "add"), *super().get_urls()]

    @display(description=_("Run"), ordering="pk")
    def number(self, run: TrainingRun) -> str:
        return link(admin_url_of(run), run)

    @display(description=_("Stream"), ordering="stream__plant__name")
    def stream_name(self, run: TrainingRun) -> str:
        return name_with_plant(run.stream)

    @display(description=_("Learns"), ordering="quantity")
    def learns(self, run: TrainingRun) -> str:
        return run.get_quantity_display()

    @display(description=_("State"), ordering="state")
    def state_pill(self, run: TrainingRun) -> str:
        return pill(_state_of(run))

    @display(description=_("By"), ordering="started_by")
    def starter(self, run: TrainingRun) -> str:
        return run.started_by

    @display(description=_("Made"), ordering="created_at")
    def made(self, run: TrainingRun) -> str:
        return local(run.created_at, run.stream.plant)

    def detail_page(
        self, request: HttpRequest, access: Access, run: TrainingRun
    ) -> HttpResponseBase:
        shown = shown_teaching(run)
        is_in_use = shown.teaching.is_in_use if shown else uploaded_parts.is_in_use(run)
        left_out = access.all(Sample).filter(pk__in=run.left_out).order_by("code")
        context: dict[str, Any] = {
            "run": run,
            "stream": run.stream,
            "state": _state_of(run),
            "standing": _standing_of_model(run),
            "shown": shown,
            "is_in_use": is_in_use,
            "setup_guard": guard_setup_models(request, run.stream, run),
            "sisters": [name_with_plant(sister) for sister in _sisters(access, run)],
            "left_out": left_out,
            "offered": list(_offered(access, run).items()),
        }
        return render(request, "admin/beltlab/run.html", context)
