"""Whether a stream's latest images still look like those that its model learnt from."""

from datetime import timedelta

from django.utils import timezone

from beltlab.estimates.models import of_record
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import outliner_of
from estimators.imaging.image_drift import ENDS_AT_DEVIATIONS, STARTS_AT_DEVIATIONS, furthest_trait
from estimators.quantities import QUANTITIES
from estimators.values.answers import Refused

LEAST_FRAMES = 20
MOST_FRAMES = 50
LOOK_BACK = timedelta(minutes=30)
SEARCHED_FRAMES = 2000


def odd_trait(version: ModelVersion, was_odd: str) -> str:
    """Name what has changed in the latest images since the version learnt, or else give ""."""
    if not (version.image_traits and version.learnt_until):
        return ""
    frames = _latest_loaded_frames(version)
    stored = StoredFeatures(frames)
    outliner = outliner_of(version)
    image_traits = QUANTITIES[version.quantity].estimator.image_traits
    traits = []
    for frame in frames:
        features = stored.find(frame, version.quantity, outliner)
        if features and not features.refusal:
            traits.append(image_traits(features.load()))
    if len(traits) < LEAST_FRAMES // 2:
        return was_odd

    moved = furthest_trait(version.image_traits, traits)
    threshold = ENDS_AT_DEVIATIONS if was_odd else STARTS_AT_DEVIATIONS
    if moved.deviations > threshold:
        return moved.name
    return ""


def _latest_loaded_frames(version: ModelVersion) -> list[Frame]:
    """Pick some of the latest frames of today's material, evenly spread."""
    stream = version.stream
    estimates = of_record(stream, version.quantity).filter(captured_at__gt=version.learnt_until)
    newest_first = estimates.order_by("-captured_at").values_list("frame", "captured_at")
    material_id = stream.material_id_at(timezone.now())
    frame_ids: list[int] = []
    newest_at = None
    for frame_id, time in newest_first[:SEARCHED_FRAMES]:
        if stream.material_id_at(time) != material_id:
            continue
        newest_at = newest_at or time
        if len(frame_ids) >= LEAST_FRAMES and newest_at - time >= LOOK_BACK:
            break
        frame_ids.append(frame_id)
    step = len(frame_ids) // MOST_FRAMES + 1
    picked = estimates.filter(frame__in=frame_ids[::step], frame__archive=None)

    loaded_ids = []
    for frame_id, answer in picked.values_list("frame", "answer"):
        # An empty belt looks unlike any load, and is no news.
        if isinstance(answer, Refused) or answer.value:
            loaded_ids.append(frame_id)
    return list(stream.frames.filter(pk__in=loaded_ids))
