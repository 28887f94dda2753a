"""Bringing a calibrated stream to better outlines, after an upgrade or a change of weights.

Its samples are measured again, a model is trained on them, and that goes through the gate.
"""

from functools import partial

from django.db.models import QuerySet
from django.urls import reverse

from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.estimates.measuring import Needs, measure
from beltlab.events import RenewalAdvanced, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.languages.messages import English, Message, joined, phrase
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Material, Stream
from beltlab.training.automation import BY_BELTLAB
from beltlab.training.datasets import chosen_for
from beltlab.training.examples import MEASURED_AT_A_TIME, features_of, readable_by, unmeasured
from beltlab.training.gate import Gate, check_can_go_live, gate_of, make_live
from beltlab.training.renewal_state import (
    Renewal,
    RenewalStage,
    renewal_given_enough_images,
    renewal_of,
    successor_run,
)
from beltlab.training.runs import launch
from estimators.errors import BadInput
from estimators.psd.quantity import PSD

ALERT_TITLES = {
    RenewalStage.OLD_WEIGHTS: phrase("its fine-tuned weights keep it from better outlines"),
    RenewalStage.OLD_AGENT: phrase("its agent keeps it from better outlines"),
    RenewalStage.FEW_IMAGES: phrase("better outlines wait for more samples with images"),
    RenewalStage.AT_THE_GATE: phrase("a model with new outlines stands by"),
    RenewalStage.TRIED: phrase("training on new outlines gave no challenger"),
}
"""The stages that people are told of."""


def streams_with_outlines() -> QuerySet[Stream]:
    """Find the streams that outline stones, in all tenants."""
    streams = Stream.across_tenants.only("quantities")
    return streams.filter(pk__in=[stream.pk for stream in streams if stream.has_outlines])


def renew(stream_ids: list[int]) -> Commit:
    """Take the next step for each material. Where there is none, this changes nothing."""
    stream = Stream.objects.select_related("plant").get(pk=stream_ids[0])
    if not stream.has_outlines:
        return nothing_to_commit
    materials = DeploymentHistory(stream, PSD.name).materials or {stream.material_id}
    steps = [_next_step(renewal_of(stream, material_id)) for material_id in materials]

    def commit() -> None:
        stream.lock()
        for step in steps:
            step()

    return commit


def _next_step(renewal: Renewal) -> Commit:
    if renewal.stage == RenewalStage.DUE:
        if _measure_some(renewal):
            return partial(announce, RenewalAdvanced(renewal.stream.pk))
        return partial(_start_run, renewal)
    if renewal.challenger is None:
        return partial(_update_alerts, renewal, renewal.words)
    gate = gate_of(renewal.challenger)
    if gate.is_fit_to_renew and renewal.stream.promotes_itself:
        return _promotion(renewal, gate)
    advice = "Promote it under Models." if gate.is_fit_to_renew else "It has yet to prove itself."
    return partial(_update_alerts, renewal, f"{renewal.words} {gate.in_words} {advice}")


def _measure_some(renewal: Renewal) -> bool:
    """Measure only a few frames, so that other work gets its turn. Tell whether there were any."""
    run = successor_run(renewal.stream, renewal.material_id)
    pairs = chosen_for(run, renewal.stream)
    stored = features_of(pairs)
    needs = Needs([PSD.name], renewal.best)
    frames = unmeasured(readable_by(renewal.best, pairs, stored), needs, stored)
    for start in range(0, len(frames), MEASURED_AT_A_TIME):
        some = frames[start : start + MEASURED_AT_A_TIME]
        measure(some, lambda frame: needs, stored)
        # Frames whose files are lost stay unmeasured, and would come up again for ever.
        if any(stored.has_image(frame) for frame in some):
            return True
    return False


def _start_run(renewal: Renewal) -> None:
    stream = Stream.objects.get(pk=renewal.stream.pk)
    # Asked again under the lock, since another worker may have started the run.
    current = renewal_given_enough_images(stream, renewal.material_id)
    if current.stage == RenewalStage.DUE and current.best == renewal.best:
        run = successor_run(stream, renewal.material_id)
        run.outliner = current.best.key
        run.save()
        launch(run)


def _promotion(renewal: Renewal, gate: Gate) -> Commit:
    try:
        check_can_go_live(gate)
    except BadInput as objection:
        return partial(_update_alerts, renewal, f"{renewal.words} {objection}")
    return partial(_promote, renewal, gate)


def _promote(renewal: Renewal, gate: Gate) -> None:
    if DeploymentHistory(renewal.stream, PSD.name).live(renewal.material_id) != gate.live:
        return  # Someone has just made another version live.
    make_live(gate, BY_BELTLAB)
    gone_live = phrase(
        "Version {number} is live, and stones are outlined by {network} from now on.",
        number=gate.version.number,
        network=str(renewal.best),
    )
    detail = joined(
        gone_live, English(gate.in_words), phrase("Earlier estimates stay as they are.")
    )
    # News rather than trouble, so the episode ends at once.
    subject = _alert_subject(renewal, "live")
    _start_episode(renewal, subject, phrase("a model with new outlines has gone live"), detail)
    end_episode(Alert.Kind.OUTLINES, subject)


def _update_alerts(renewal: Renewal, detail: str) -> None:
    """Keep one alert open while the stream is at a stage that people can do something about."""
    for stage, title in ALERT_TITLES.items():
        if stage == renewal.stage:
            _start_episode(renewal, _alert_subject(renewal, stage), title, detail)
        elif renewal.stage != RenewalStage.UNDER_WAY:  # A routine run is no news.
            end_episode(Alert.Kind.OUTLINES, _alert_subject(renewal, stage))


def _alert_subject(renewal: Renewal, topic: str) -> str:
    """Give the key by which an episode of the alert is found again."""
    material_id = renewal.material_id
    if material_id == renewal.stream.material_id:
        material_id = None  # The subject must not change when the stream's material is named.
    return f"{renewal.stream.pk} {material_id or ''} {topic}"


def _start_episode(renewal: Renewal, subject: str, title: Message, detail: Message | str) -> None:
    stream = renewal.stream
    if stream.retired_at:
        return
    places: list[object] = [stream.plant, stream]
    if renewal.material_id not in (None, stream.material_id):
        places.append(Material.objects.get(pk=renewal.material_id))
    title = title_at(*places, what=title)
    path = reverse("stream", args=[stream.pk])
    start_episode(Alert.Kind.OUTLINES, subject, stream.plant_id, title, detail, path)
