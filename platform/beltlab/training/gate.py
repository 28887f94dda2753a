"""What a challenger must show before it goes live, and the way back."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.jobs.kinds import enqueue
from beltlab.lab.pairs import samples_on
from beltlab.quality.summaries import DIFFERENCE_UNITS
from beltlab.registry.deployments import History, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.training.rounds import Round, in_shadow
from estimators.errors import BadInput
from estimators.validation.duels import LEAST_EVIDENCE, Duel, duel


@dataclass(frozen=True)
class Evidence:
    way: str
    unit: str
    rounds: list[Round]

    @property
    def duel(self) -> Duel:
        return duel([errors[1:] for errors in self.rounds])

    @property
    def style(self) -> str:
        return {"wins": "good", "loses": "bad"}.get(self.duel.verdict, "open")

    @property
    def headline(self) -> str:
        words = {
            "few": _("{way}, not enough evidence: {samples} of {least}"),
            "wins": _("{way}, the challenger wins"),
            "loses": _("{way}, the challenger loses"),
            "even": _("{way}, no clear difference"),
        }[self.duel.verdict]
        return words.format(way=self.way, samples=len(self.rounds), least=LEAST_EVIDENCE)

    @property
    def detail(self) -> str:
        if (found := self.duel).interval is None:
            return ""
        return _(
            "On {samples} samples its mean error is {challenger:.3g} {unit}, against {live:.3g} "
            "for the live model. The difference lies between {interval[0]:+.2g} and "
            "{interval[1]:+.2g}, with 95 % confidence."
        ).format(**vars(found), unit=self.unit)


@dataclass(frozen=True)
class Gate:
    version: ModelVersion
    live: ModelVersion | None
    evidence: list[Evidence]
    """From the shadow, and then from a replay, if there is one."""

    @property
    def best(self) -> Evidence | None:
        """The shadow's, once it has enough samples: only there is the very model tested."""
        return max(self.evidence, key=lambda e: min(len(e.rounds), LEAST_EVIDENCE), default=None)

    @property
    def needs_reason(self) -> bool:
        worse = self.best and self.best.duel.looks_worse
        return bool(worse) or not self.version.figures.get("passes", True)


def gate_of(version: ModelVersion) -> Gate:
    live = History(version.stream, version.quantity).live(version.material_id)
    if live is None or live == version:
        return Gate(version, live, [])
    unit = DIFFERENCE_UNITS[version.quantity]
    evidence = [Evidence(_("In shadow"), unit, in_shadow(version, live))]
    if replay := version.replays.filter(live=live).last():
        evidence.append(Evidence(_("Replayed forward in time"), unit, replay.rounds))
    return Gate(version, live, evidence)


def challenge(version: ModelVersion, by: str) -> None:
    deploy(version, Deployment.Role.CHALLENGER, by)
    enqueue("replay", [version.pk])


@transaction.atomic
def promote(gate: Gate, by: str, reason: str = "") -> None:
    """It answers for frames from now on. What was estimated before stays as it is."""
    version = gate.version
    version.stream.lock()
    live = History(version.stream, version.quantity).live(version.material_id)
    if live == version:
        return
    if live != gate.live:
        raise BadInput("Another version has just gone live. Look at the evidence again.")
    if gate.needs_reason and not reason.strip():
        raise BadInput(
            "This model looks worse than what it replaces. Write down why it should go live."
        )
    said = f"{gate.best.headline}. {gate.best.detail}".strip() if gate.best else ""
    deploy(version, Deployment.Role.LIVE, by, evidence=said, reason=reason.strip())
    if live is None:
        enqueue("compare", samples_on(version.stream).values_list("pk", flat=True))


@transaction.atomic
def roll_back(version: ModelVersion, by: str, reason: str = "") -> ModelVersion:
    """From that version, so that a double click goes back only once."""
    version.stream.lock()
    if (earlier := History(version.stream, version.quantity).before(version)) is None:
        raise BadInput(f"Version {version.number} is not live, or none was live before it.")
    why = {"rolls_back": True, "reason": reason.strip()}
    material_id = version.material_id or version.stream.material_id
    deploy(earlier, Deployment.Role.LIVE, by, material_id=material_id, **why)
    return earlier
