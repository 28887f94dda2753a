"""Putting an outline or particle model that was learnt from an upload into the set-up, and back."""

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.streams import attachments
from beltlab.streams.setups import as_stored, change_setup
from beltlab.training.models import TrainingRun
from beltlab.training.taught_weights import return_to_weights
from estimators.errors import BadInput
from estimators.learning.request import SEGMENTER


def is_in_use(run: TrainingRun) -> bool:
    """Tell whether what the run has learnt is in its stream's set-up."""
    return bool(run.used_part) and _part_in_setup(run) == run.used_part.name


def use(run: TrainingRun, by: str) -> str:
    """Put the run's model into the set-up from now on, and say what follows."""
    stream = run.stream
    if not run.output.name:
        raise BadInput(_("This run made no outline or particle model."))
    parts = as_stored(attachments.parts_of_model(attachments.load(run.output.name)))
    with transaction.atomic():
        stream.lock()
        run.refresh_from_db(fields=["used_part", "replaced_part"])
        if not is_in_use(run):
            change_setup(stream, parts)
            run.used_part = _part_in_setup(run)
            run.replaced_part = _part_before(run)
            run.save(update_fields=["used_part", "replaced_part"])
            audit(by, f"Made {stream} measure with the result of {run}.", stream.plant_id)
    return _(
        "It is in the set-up from now on. A calibration keeps its own outlines until replaced."
    )


@transaction.atomic
def take_back(run: TrainingRun, by: str) -> str:
    """Return to what the set-up had before the run's model, and say what follows."""
    stream = run.stream
    stream.lock()
    if not is_in_use(run):
        raise BadInput(_("This run's model is not in the stream's set-up."))
    earlier = run.replaced_part.name or ""
    if run.quantity == SEGMENTER:
        return return_to_weights(run, earlier, by)
    change_setup(stream, {_field_of(run): earlier})
    audit(by, f"Took the particle model of {run} off {stream}.", stream.plant_id)
    return _("New frames are weighed as before it. Estimates so far stay as they are.")


def _field_of(run: TrainingRun) -> str:
    """Name the field of the set-up that takes the run's model."""
    return "outline_weights" if run.quantity == SEGMENTER else "particle_model"


def _part_in_setup(run: TrainingRun) -> str:
    return getattr(run.stream.current_setup, _field_of(run)).name or ""


def _part_before(run: TrainingRun) -> str:
    """Find the last other model, or none, that the set-up has had in the place of the run's."""
    field = _field_of(run)
    others = run.stream.setups.filter(valid_until=None).exclude(**{field: run.used_part.name})
    return others.order_by("pk").values_list(field, flat=True).last() or ""
