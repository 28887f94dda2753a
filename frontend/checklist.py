"""The way from a stream's first frame to a number that the lab has borne out."""

from dataclasses import dataclass

from django.urls import reverse
from django.utils.translation import gettext as _

from beltlab.accounts.access import Action
from beltlab.lab.models import SAMPLE_BY_SCALE
from beltlab.quality.findings import Trust
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust import LEAST_JUDGED
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.validation.intervals import MIN_SAMPLES
from frontend.gallery import latest_with_image
from frontend.setup_steps import first_missing_step

SETTLED_AFTER_SAMPLES = 20
"""From here on a model is past its start, and any trouble is for the stream's state to tell."""
_TRUSTED = (Trust.AGREES, Trust.IMPRECISE)


@dataclass(frozen=True)
class Task:
    title: str
    is_done: bool
    advice: str
    link: str
    link_text: str
    needs: Action
    """To follow the link."""


@dataclass(frozen=True)
class Checklist:
    tasks: list[Task]
    sampling_advice: list[str]

    @property
    def next_task(self) -> Task:
        """The first that is not done. The last never is, since the list then goes."""
        return next(task for task in self.tasks if not task.is_done)


def checklist_of(stream: Stream) -> Checklist | None:
    """Give the list for the stream's first quantity that is not yet trusted, if there is one."""
    if stream.retired_at:
        return None
    stored = {status.quantity: status for status in stream.statuses.all()}
    for name in stream.quantities:
        status = stored.get(name) or StreamStatus(quantity=name)
        if not _is_past_its_start(status):
            advice = _sampling_advice(stream, QUANTITIES[name])
            return Checklist(_tasks(stream, status), advice)
    return None


def _has_own_model(status: StreamStatus) -> bool:
    return status.live_id is not None and status.trust != Trust.PROVISIONAL


def _is_past_its_start(status: StreamStatus) -> bool:
    if status.trust in _TRUSTED:
        return True
    return _has_own_model(status) and status.samples >= SETTLED_AFTER_SAMPLES


def _tasks(stream: Stream, status: StreamStatus) -> list[Task]:
    first_photo = Task(
        _("First photo"),
        stream.frames.exists(),
        _("Drop in a photo, or connect a camera."),
        reverse("stream-setup", args=[stream.pk], fragment="photo"),
        _("Add the first photo"),
        Action.CONFIGURE,
    )
    by_scale = _counts_belt_scale(stream, status)
    return [
        first_photo,
        _setting_up(stream, status, first_photo.is_done),
        _sampling(stream, status, by_scale),
        _training(stream, status),
        _checking(stream, status, by_scale),
    ]


def _counts_belt_scale(stream: Stream, status: StreamStatus) -> bool:
    """Tell whether any of the samples that count are the belt scale's."""
    is_weighable = stream.is_belt and QUANTITIES[status.quantity].is_mass
    if not (is_weighable and stream.learns_from_scale and status.samples):
        return False
    return stream.comparisons.filter(SAMPLE_BY_SCALE).exists()


def _setting_up(stream: Stream, status: StreamStatus, has_photo: bool) -> Task:
    title = _("Set up on the photo")
    if stream.is_hand_held:
        latest = latest_with_image(stream)
        link = reverse("stream", args=[stream.pk])
        if latest:
            link = reverse("own-scale", args=[latest.pk])
        is_marked = stream.setups.filter(objects_in_view=True).exists()
        advice = _("Each photo gets its scale from a ball or a ruler in it.")
        return Task(title, is_marked, advice, link, _("Mark the photo"), Action.SEND_FRAMES)

    missing = first_missing_step(stream, stream.current_setup)
    # A stream that has learnt without a step does not need it now.
    is_done = has_photo and (missing is None or _has_own_model(status))
    link = reverse("stream-setup", args=[stream.pk], query={"step": missing.key} if missing else {})
    advice = _("Settle the set-up before the first sample.")
    link_text = missing.demand if missing else _("Set it up")
    return Task(title, is_done, advice, link, link_text, Action.CONFIGURE)


def _sampling(stream: Stream, status: StreamStatus, by_scale: bool) -> Task:
    title = _("{count} of {needed} lab samples")
    advice = _("Give photos the code of their sample, and enter its lab result under that code.")
    if stream.is_belt:
        advice = _(
            "Note each sample on the stream's page as you take it, and enter its lab result."
        )
    if by_scale:
        title = _("{count} of {needed} samples from the belt scale or the lab")
        advice = _("The belt scale gives samples by itself. A few from the lab check the scale.")
    return Task(
        title.format(count=min(status.samples, MIN_SAMPLES), needed=MIN_SAMPLES),
        status.samples >= MIN_SAMPLES or _has_own_model(status),
        advice,
        reverse("lab", query={"plant": stream.plant_id}),
        _("Enter lab results"),
        Action.IMPORT_RESULTS,
    )


def _training(stream: Stream, status: StreamStatus) -> Task:
    advice = _("This stream does not train by itself. A data scientist starts its training.")
    if stream.trains_itself:
        advice = _(
            "It trains by itself within minutes. If it does not pass, look for wrongly matched "
            "samples, and take more over a wider range."
        )
    return Task(
        _("First model"),
        _has_own_model(status),
        advice,
        _against_the_lab(stream, status),
        _("See the samples"),
        Action.VIEW,
    )


def _checking(stream: Stream, status: StreamStatus, by_scale: bool) -> Task:
    title = _("The belt scale or the lab agrees") if by_scale else _("The lab agrees")
    if status.trust == Trust.UNCHECKED:
        advice = _("{count} of {needed} samples have checked the model. Go on sampling.")
        advice = advice.format(count=status.checked, needed=LEAST_JUDGED)
        link = reverse("lab", query={"plant": stream.plant_id})
        return Task(title, False, advice, link, _("Enter lab results"), Action.IMPORT_RESULTS)
    advice = _("The lab does not bear the model out yet. Check the camera, and go on sampling.")
    if status.checked_by_scale:
        advice = _("The belt scale does not bear the model out yet. Check it, and the camera.")
    link = _against_the_lab(stream, status)
    return Task(title, False, advice, link, _("See the samples"), Action.VIEW)


def _against_the_lab(stream: Stream, status: StreamStatus) -> str:
    return reverse("agreement", query={"quantity": status.quantity, "stream": stream.pk})


def _sampling_advice(stream: Stream, quantity: Quantity) -> list[str]:
    if quantity.is_content:
        advice = [
            _("Cut every face the same way, and photograph it before it tarnishes."),
            _("Send that very piece to the spectrograph, under the code of its photo."),
            _("Cover your lowest and your highest grades."),
        ]
    elif quantity.is_curve:
        advice = [
            _where_to_sample(stream),
            _("Keep the fines with the stones, and sieve all of it. A small sample misleads."),
            _("Cover fine and coarse material, on wet and on dry days."),
        ]
    else:
        advice = [
            _where_to_sample(stream),
            _("Weigh all of it, without its container, and always wet or always dry."),
            _("Cover light and heavy loads, with some background showing between the pieces."),
        ]
    return [
        *advice,
        _("Spread the samples over at least four batches or days."),
        _("Have a few tested twice, to learn how far the lab itself varies."),
    ]


def _where_to_sample(stream: Stream) -> str:
    if stream.is_belt:
        return _("Take the belt's whole width and depth, after the camera, and note it at once.")
    return _("Send the very material that the photos show, under the same code.")
