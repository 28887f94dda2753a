"""Asking for a training run, and cancelling it. `train_job.py` carries it out."""

from collections.abc import Sequence
from datetime import date

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from msgspec import UNSET, UnsetType

from beltlab.events import RunQueued, announce
from beltlab.streams.models import Stream
from beltlab.training.datasets import carries
from beltlab.training.models import TrainingRun
from beltlab.training.teaching_frames import frames_for
from estimators.errors import BadInput
from estimators.learning.request import SEGMENTER, OptionConflict
from estimators.particles.kind import PARTICLES
from estimators.psd.quantity import PSD

State = TrainingRun.State
MOST_SEED = 2**31 - 1

_FIELDS_THAT_DEFINE_A_RUN = (
    "quantity",
    "material_id",
    "recipe",
    "since",
    "until",
    "left_out",
    "seed",
    "steps",
    "keeps_outliner",
)

NOT_CARRIED = _("This stream never carries that material. Start a batch of it first.")
_PARTICLES_BY_PAPER_ONLY = _("That option is only for single particles, by the published method.")
_CONFLICTS_BY_OPTION = {
    "steps": _("Steps are only for outlines. Leave them empty."),
    "recipe": _("There is a published method only for mass, copper and single particles."),
    "augment": _PARTICLES_BY_PAPER_ONLY,
    "grid_search": _PARTICLES_BY_PAPER_ONLY,
}


def check(run: TrainingRun) -> None:
    """Raise `BadInput` for a run that cannot work."""
    measured = run.stream.quantities
    try:
        needed = run.training_request.quantity.name
    except OptionConflict as conflict:
        raise BadInput(_CONFLICTS_BY_OPTION[conflict.option]) from None
    if needed == PARTICLES.name:
        needed = PSD.name  # Single particles serve to weigh the stones of a curve.
    if needed not in measured:
        message = _("This stream measures {measured}, not {needed}.")
        raise BadInput(message.format(measured=", ".join(measured), needed=needed))
    if not carries(run.stream, run.material_id):
        raise BadInput(NOT_CARRIED)
    if run.quantity == PARTICLES.name and not run.upload:
        raise BadInput(_("Single particles are learnt from an upload. Add a zip file."))
    if run.since and run.until and run.until < run.since:
        raise BadInput(_("The dates are the wrong way round."))
    if run.seed > MOST_SEED:
        raise BadInput(_("The seed is too large. Choose one up to {most}.").format(most=MOST_SEED))
    if run.teaches:
        frames_for(run)


def teachings_of(stream: Stream) -> QuerySet[TrainingRun]:
    """Find the runs in which the stream teaches itself its outlines."""
    return stream.training_runs.filter(quantity=SEGMENTER, upload="")


def start_run(
    stream: Stream,
    quantity: str,
    started_by: str,
    *,
    material_id: int | UnsetType | None = UNSET,
    recipe: str = "auto",
    since: date | None = None,
    until: date | None = None,
    left_out: Sequence[int] = (),
    seed: int = 0,
    steps: int | None = None,
    keeps_outliner: bool = False,
) -> TrainingRun:
    """Queue a run on the stream's samples or frames, by default for the material on it now.

    If the same run waits already, as after a double click, give that one instead.
    """
    if material_id is UNSET:
        material_id = stream.material_id_at(timezone.now())
    run = TrainingRun(
        stream=stream,
        quantity=quantity,
        started_by=started_by,
        material_id=material_id,
        recipe=recipe,
        since=since,
        until=until,
        left_out=list(left_out),
        seed=seed,
        steps=steps,
        keeps_outliner=keeps_outliner,
    )
    check(run)
    return _queue_once(run)


@transaction.atomic
def _queue_once(run: TrainingRun) -> TrainingRun:
    stream = run.stream
    stream.lock()
    # Teaching takes minutes, and a second one meanwhile would learn the same.
    states = TrainingRun.OPEN_STATES if run.teaches else [State.QUEUED]
    for waiting in stream.training_runs.filter(state__in=states, upload="", sisters=None):
        if all(getattr(waiting, name) == getattr(run, name) for name in _FIELDS_THAT_DEFINE_A_RUN):
            return waiting
    run.save()
    launch(run)
    return run


@transaction.atomic
def launch(run: TrainingRun) -> bool:
    """Queue a saved draft, and tell whether it still was one. Any other run stays as it is."""
    run.state = State.QUEUED
    draft = TrainingRun.objects.filter(pk=run.pk, state=State.DRAFT)
    was_draft = draft.update(state=State.QUEUED, left_out=run.left_out)
    if was_draft:
        announce(RunQueued(run.pk))
    return bool(was_draft)


def cancel(run: TrainingRun, by: str) -> None:
    """Mark the run as cancelled, unless it has ended or saved a version. Its worker then stops."""
    unfinished = TrainingRun.objects.filter(
        pk=run.pk, state__in=[State.DRAFT, State.QUEUED, State.RUNNING], version=None
    )
    unfinished.update(state=State.CANCELLED, message=f"Cancelled by {by}.")
