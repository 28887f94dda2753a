"""What a challenger must show before it goes live, and the way back."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.estimates.answering import Answering
from beltlab.events import ChallengerNamed, VersionPromoted, announce
from beltlab.registry.deployments import DeploymentHistory, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.training.paired_errors import Round, errors_in_shadow
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.validation.paired_errors import LEAST_EVIDENCE, PairedErrors, compare_errors


@dataclass(frozen=True)
class Evidence:
    way: str
    unit: str
    rounds: list[Round]

    @property
    def paired(self) -> PairedErrors:
        return compare_errors([errors[1:] for errors in self.rounds])

    @property
    def style(self) -> str:
        return {"wins": "good", "loses": "bad"}.get(self.paired.verdict, "open")

    @property
    def headline(self) -> str:
        words = {
            "few": _("{way}, not enough evidence: {samples} of {least}"),
            "wins": _("{way}, the challenger wins"),
            "loses": _("{way}, the challenger loses"),
            "even": _("{way}, no clear difference"),
        }[self.paired.verdict]
        return words.format(way=self.way, samples=len(self.rounds), least=LEAST_EVIDENCE)

    @property
    def detail(self) -> str:
        if (found := self.paired).interval is None:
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
    renews_outlines: bool = False
    """It would bring the stream from an older outliner to its best one."""

    @property
    def best(self) -> Evidence | None:
        """The shadow's, once it has enough samples: only there is the very model tested."""
        return max(self.evidence, key=lambda e: min(len(e.rounds), LEAST_EVIDENCE), default=None)

    @property
    def in_words(self) -> str:
        return f"{self.best.headline}. {self.best.detail}".strip() if self.best else ""

    @property
    def is_fit_to_renew(self) -> bool:
        """Better outlines show what no lab sample does, so it need only not be clearly worse."""
        if not (self.renews_outlines and self.best and self.version.figures.get("passes", True)):
            return False
        return self.best.paired.verdict in ("wins", "even")

    @property
    def needs_reason(self) -> bool:
        if self.is_fit_to_renew:
            return False
        worse = self.best and self.best.paired.looks_worse
        return bool(worse) or not self.version.figures.get("passes", True)


def gate_of(version: ModelVersion) -> Gate:
    live = DeploymentHistory(version.stream, version.quantity).live(version.material_id)
    if live is None or live == version:
        return Gate(version, live, [])
    unit = QUANTITIES[version.quantity].difference_unit
    evidence = [Evidence(_("In shadow"), unit, errors_in_shadow(version, live))]
    outliner = outliner_of(version)
    has_other_outliner = outliner != outliner_of(live)
    if replay := version.replays.filter(live=live).last():
        way = _("Out of fold") if has_other_outliner else _("Replayed forward in time")
        evidence.append(Evidence(way, unit, replay.sample_errors))
    if not has_other_outliner:
        return Gate(version, live, evidence)
    best = Answering(version.stream).best_outliner(timezone.now())
    return Gate(version, live, evidence, renews_outlines=outliner == best)


def challenge(version: ModelVersion, by: str) -> None:
    deploy(version, Deployment.Role.CHALLENGER, by)
    announce(ChallengerNamed(version.pk))


@transaction.atomic
def promote(gate: Gate, by: str, reason: str = "") -> None:
    """It answers for frames from now on. What was estimated before stays as it is."""
    version = gate.version
    version.stream.lock()
    live = DeploymentHistory(version.stream, version.quantity).live(version.material_id)
    if live == version:
        return
    if live != gate.live:
        raise BadInput("Another version has just gone live. Look at the evidence again.")
    if gate.needs_reason and not reason.strip():
        raise BadInput(
            "This model looks worse than what it replaces. Write down why it should go live."
        )
    deploy(version, Deployment.Role.LIVE, by, evidence=gate.in_words, reason=reason.strip())
    announce(VersionPromoted(version.stream_id, version.quantity, is_first=live is None))


@transaction.atomic
def roll_back(version: ModelVersion, by: str, reason: str = "") -> ModelVersion:
    """From that version, so that a double click goes back only once."""
    version.stream.lock()
    if (earlier := DeploymentHistory(version.stream, version.quantity).before(version)) is None:
        raise BadInput(f"Version {version.number} is not live, or none was live before it.")
    why = {"rolls_back": True, "reason": reason.strip()}
    material_id = version.material_id or version.stream.material_id
    deploy(earlier, Deployment.Role.LIVE, by, material_id=material_id, **why)
    return earlier
