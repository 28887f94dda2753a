"""Whether a stream's cabinet can be relied on, by the last check of its reference piece."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_noop

from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.estimates.checked_features import has_optics_of, method_of, piece_features
from beltlab.jobs.kinds import Commit
from beltlab.languages.messages import English, phrase
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import DAMAGED, is_sound, load_model
from beltlab.streams.models import CabinetCheck, ReferencePiece, Stream
from beltlab.streams.periods import shift_of
from estimators.errors import Refusal
from estimators.learning.reference import CabinetFinding, CabinetState

HOLDS_AT_MOST = timedelta(hours=12)
NO_MODEL = gettext_noop(
    "there is no model yet to judge the reference piece: the first training will use it"
)
UNCHECKED = gettext_noop(
    "the reference piece has not been photographed yet: photograph it at the furnace"
)
OTHER_SETUP = gettext_noop(
    "the set-up has changed since the last check: photograph the reference piece again"
)
OVERDUE = gettext_noop("the check of the cabinet is overdue: photograph the reference piece")


@dataclass(frozen=True)
class CabinetStatus:
    piece: ReferencePiece | None = None
    check: CabinetCheck | None = None
    finding: CabinetFinding | None = None
    due_at: datetime | None = None
    """These three are None until the piece has been photographed."""
    doubt: str = ""
    """Why no verdict is firm, with the way out. Empty if nothing speaks against one."""

    @property
    def is_due(self) -> bool:
        return self.doubt in (UNCHECKED, OTHER_SETUP, OVERDUE)

    @property
    def is_out_of_order(self) -> bool:
        return self.finding is not None and self.finding.state == CabinetState.OUT_OF_ORDER


def cabinet_doubt(stream: Stream, at: datetime) -> str:
    """Say why the cabinet allowed no firm verdict at that time, or else give "".

    A stream that had no reference piece then is not doubted for that.
    """
    return cabinet_status(stream, at).doubt


def cabinet_status(stream: Stream, at: datetime) -> CabinetStatus:
    if stream.content is None:
        return CabinetStatus()
    piece = stream.reference_pieces.filter(named_at__lte=at).order_by("pk").last()
    earlier = stream.checks.filter(taken_at__lte=at).select_related("piece")
    check = earlier.order_by("taken_at", "pk").last()
    if check is None or (piece and piece.pk > check.piece_id):
        return CabinetStatus(piece, doubt=UNCHECKED if piece else "")

    finding = finding_at(check, at)
    due_at = check.taken_at + _holds_for(check)
    doubt = finding.reason
    if not has_optics_of(check, at):
        doubt = OTHER_SETUP
    elif at > due_at and finding.state != CabinetState.OUT_OF_ORDER:
        doubt = OVERDUE
    return CabinetStatus(check.piece, check, finding, due_at, doubt)


def finding_at(check: CabinetCheck, at: datetime) -> CabinetFinding:
    """Let the version that answers for that time judge the check."""
    version = DeploymentHistory(check.stream, check.piece.quantity).version_at(at)
    return finding_of(check, version)


def finding_of(check: CabinetCheck, version: ModelVersion | None) -> CabinetFinding:
    try:
        features = piece_features(check)
    except Refusal as reason:
        return CabinetFinding(CabinetState.OUT_OF_ORDER, str(reason))
    if version is None:
        return CabinetFinding(CabinetState.UNJUDGED, NO_MODEL)
    if not is_sound(version):
        return CabinetFinding(CabinetState.UNJUDGED, DAMAGED)
    return method_of(check).judge(load_model(version), features, check.piece.content_pct)


def _holds_for(check: CabinetCheck) -> timedelta:
    """Give the length of the check's shift, so that the next has a moment to make its own."""
    plant = check.stream.plant
    worked = shift_of(check.taken_at, plant.zone, list(plant.shifts.all()))
    if worked is None:
        return HOLDS_AT_MOST
    start, end = worked.period
    return min(end - start, HOLDS_AT_MOST)


def watch_cabinet(stream_ids: list[int]) -> Commit:
    """Keep the alert true after a change of the model or the set-up, too."""
    (stream_id,) = stream_ids
    stream = Stream.objects.get(pk=stream_id)
    cabinet_status(stream, timezone.now())  # Loads the model, before any lock is held.
    return partial(update_alert, stream)


def update_alert(stream: Stream) -> None:
    """Start the alert of a cabinet that is out of order, or end it. Runs in a transaction."""
    if stream.content is None or stream.retired_at:
        return
    stream.lock()
    status = cabinet_status(stream, timezone.now())
    subject = f"cabinet {stream.pk}"
    if status.is_out_of_order:
        title = title_at(stream.plant, stream, what=phrase("the cabinet is out of order"))
        detail = phrase(
            "Photos are refused until a check passes. The cause: {reason}.",
            reason=English(status.doubt),
        )
        path = reverse("cabinet", args=[stream.pk])
        start_episode(Alert.Kind.IMAGES, subject, stream.plant_id, title, detail, path)
    elif status.check:
        end_episode(Alert.Kind.IMAGES, subject)
