"""Putting the weights that a stream has taught itself into its set-up, and taking them out again.

From the set-up, `renewal.py` takes a calibrated stream through the gate.
"""

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.registry.deployments import DeploymentHistory, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup
from beltlab.training import runs
from beltlab.training.gate import roll_back
from beltlab.training.models import Teaching, TrainingRun
from beltlab.training.teaching_frames import check_takes_weights
from estimators.errors import BadInput
from estimators.psd.quantity import PSD


@transaction.atomic
def use(run: TrainingRun, by: str) -> str:
    """Put the run's weights into the set-up from now on, and say what follows."""
    stream = run.stream
    stream.lock()
    teaching = _better_teaching_of(run)
    if not teaching.is_in_use:
        check_takes_weights(stream)
        if (stream.current_setup.outline_weights.name or "") != teaching.earlier_weights.name:
            raise BadInput(
                _(
                    "The stream has other outlines now than these were compared with. "
                    "Teach it again."
                )
            )
        change_setup(stream, {"outline_weights": teaching.weights.name})
        audit(by, f"Made {stream} outline as it learnt in {run}.", stream.plant_id)
    if not DeploymentHistory(stream, PSD.name).materials:
        return _("New frames get the new outlines. Earlier estimates stay as they are.")
    return _(
        "The new outlines are in the set-up. The live model keeps its own, until a calibration "
        "for the new ones has passed the gate. The stream's page shows how far that is."
    )


@transaction.atomic
def take_back(run: TrainingRun, by: str) -> str:
    """Return to the weights before the run's, and to their calibrations. Say what follows."""
    stream = run.stream
    stream.lock()
    teaching = _better_teaching_of(run)
    if not teaching.is_in_use:
        raise BadInput(_("These outlines are not in the stream's set-up."))
    return return_to_weights(run, teaching.earlier_weights.name or "", by)


def return_to_weights(run: TrainingRun, earlier_weights: str, by: str) -> str:
    """Replace the run's weights in the set-up, and say what follows. The stream must be locked."""
    stream = run.stream
    weights = stream.current_setup.outline_weights.name or ""
    change_setup(stream, {"outline_weights": earlier_weights})
    audit(by, f"Took the outlines of {run} off {stream}.", stream.plant_id)

    open_runs = stream.training_runs.filter(state__in=TrainingRun.OPEN_STATES)
    for calibrating in open_runs.filter(outliner__endswith=weights):
        runs.cancel(calibrating, by)
    materials = sorted(DeploymentHistory(stream, PSD.name).materials, key=lambda pk: pk or 0)
    are_free = [_leave_weights(stream, material_id, weights, by) for material_id in materials]
    if all(are_free):
        return _("New frames get the earlier outlines again. Estimates so far stay as they are.")
    return _(
        "The earlier outlines are in the set-up again, but have no calibration yet. The live model "
        "keeps its own, until one has passed the gate."
    )


def _better_teaching_of(run: TrainingRun) -> Teaching:
    teaching = Teaching.objects.filter(run=run).first()
    if teaching is None or not teaching.is_better:
        raise BadInput(_("This run has taught the stream no better outlines."))
    return teaching


def _leave_weights(stream: Stream, material_id: int | None, weights: str, by: str) -> bool:
    """Take the material's versions of those weights off. Tell whether another could take over."""

    def has_them(version: ModelVersion) -> bool:
        outliner = outliner_of(version)
        return outliner is not None and outliner.weights == weights

    reason = "Its outlines were rolled back."
    history = DeploymentHistory(stream, PSD.name)
    challenger = history.challenger(material_id)
    if challenger and has_them(challenger):
        deploy(challenger, Deployment.Role.WITHDRAWN, by, material_id=material_id, reason=reason)
    versions = history.rollback_stack(material_id)
    if all(map(has_them, versions)):
        return False
    while has_them(versions[-1]):
        roll_back(versions.pop(), by, reason)
    return True
