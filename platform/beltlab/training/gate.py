"""What a challenger must show before it goes live, and the way back."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.estimates.answering import Answering
from beltlab.events import ChallengerNamed, VersionPromoted, announce
from beltlab.quality.trust import lab_speaks_against
from beltlab.registry.deployments import DeploymentHistory, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import DAMAGED, is_sound, load_model, outliner_of
from beltlab.reports.figures import figure
from beltlab.training.datasets import carries
from beltlab.training.runs import NOT_CARRIED
from beltlab.training.shadow import errors_by_lab, errors_in_shadow
from beltlab.training.tryout import objection_on_frames
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.validation.paired_errors import (
    LEAST_EVIDENCE,
    ChallengerVerdict,
    PairedErrors,
    SampleErrors,
    compare_errors,
)


@dataclass(frozen=True)
class Evidence:
    """How a challenger did against the live model in one kind of test."""

    test_name: str
    unit: str
    sample_errors: list[SampleErrors]
    is_repeated: bool = False
    """Whether the test is made again after each new sample, as in shadow."""

    @property
    def paired(self) -> PairedErrors:
        return compare_errors(self.sample_errors, self.is_repeated)

    @property
    def style(self) -> str:
        """The CSS class of its headline."""
        styles = {ChallengerVerdict.WINS: "good", ChallengerVerdict.LOSES: "bad"}
        return styles.get(self.paired.verdict, "open")

    @property
    def headline(self) -> str:
        headlines = {
            ChallengerVerdict.TOO_FEW: _("{way}, not enough evidence: {samples} of {least}"),
            ChallengerVerdict.WINS: _("{way}, the challenger wins"),
            ChallengerVerdict.LOSES: _("{way}, the challenger loses"),
            ChallengerVerdict.EVEN: _("{way}, no clear difference"),
        }
        paired = self.paired
        headline = headlines[paired.verdict]
        return headline.format(way=self.test_name, samples=paired.samples, least=LEAST_EVIDENCE)

    @property
    def detail(self) -> str:
        paired = self.paired
        if paired.interval is None:
            return ""
        low, high = paired.interval
        return _(
            "On {samples} samples its mean error is {challenger}, against {live} for the live "
            "model. The difference lies between {low} and {high}, with 95 % confidence."
        ).format(
            samples=paired.samples,
            challenger=figure(paired.challenger, None, self.unit),
            live=figure(paired.live, None, self.unit),
            low=_signed(low),
            high=_signed(high),
        )


def _signed(difference: float) -> str:
    """Write it with two digits, so that one near zero still shows on which side it lies."""
    written = figure(difference, None, "").value
    return f"+{written}" if difference > 0 else written


@dataclass(frozen=True)
class Gate:
    """The case for and against making a version live."""

    version: ModelVersion
    live: ModelVersion | None
    evidence: list[Evidence]
    """From the shadow, then any from a replay and from the lab. Empty without a sound rival."""
    renews_outlines: bool = False
    """It would bring the stream from an older outliner to its best one."""
    is_doubted_by_lab: bool = False
    """It learnt from the belt scale, and the lab's own samples speak against it."""

    @property
    def shadow_verdict(self) -> ChallengerVerdict:
        """The shadow's verdict. With no other version live, there is nothing to win."""
        if not self.evidence:
            return ChallengerVerdict.LOSES
        return self.evidence[0].paired.verdict

    @property
    def best(self) -> Evidence | None:
        """The evidence that decides: the shadow's once it has enough, else the larger.

        Only in shadow is the very model tested.
        """
        for evidence in self.evidence:
            if len(evidence.sample_errors) >= LEAST_EVIDENCE:
                return evidence
        return max(self.evidence, key=lambda evidence: len(evidence.sample_errors), default=None)

    @property
    def in_words(self) -> str:
        best = self.best
        if best is None:
            return ""
        return f"{best.headline}. {best.detail}".strip()

    @property
    def is_fit_to_renew(self) -> bool:
        """Whether it brings better outlines, and is not clearly worse.

        Better outlines show what no lab sample does, so it need not win.
        """
        if not self.renews_outlines or not self.version.passes or self.best is None:
            return False
        # Here a wider interval would excuse more, so a single look's decides.
        verdict = compare_errors(self.best.sample_errors).verdict
        return verdict in (ChallengerVerdict.WINS, ChallengerVerdict.EVEN)

    @property
    def needs_reason(self) -> bool:
        """Whether a person must write down why it should go live."""
        if self.is_fit_to_renew:
            return False
        if not self.version.passes or self.is_doubted_by_lab:
            return True
        return self.best is not None and self.best.paired.looks_worse


def gate_of(version: ModelVersion) -> Gate:
    live = DeploymentHistory(version.stream, version.quantity).live(version.material_id)
    if live is None or live == version or not (is_sound(live) and is_sound(version)):
        return Gate(version, live, [])
    unit = _(QUANTITIES[version.quantity].difference_unit)
    evidence = [Evidence(_("In shadow"), unit, errors_in_shadow(version, live), is_repeated=True)]
    outliner = outliner_of(version)
    has_other_outliner = outliner != outliner_of(live)
    replay = version.replays.filter(live=live).last()
    if replay:
        test_name = _("Out of fold") if has_other_outliner else _("Replayed forward in time")
        errors = [SampleErrors._make(stored) for stored in replay.sample_errors]
        evidence.append(Evidence(test_name, unit, errors))
    if not has_other_outliner:
        by_lab = Evidence(_("On the lab's samples"), unit, errors_by_lab(version, live))
        if by_lab.sample_errors:
            evidence.append(by_lab)
        return Gate(version, live, evidence, is_doubted_by_lab=_is_doubted(by_lab, live))
    best = Answering(version.stream).best_outliner(timezone.now())
    return Gate(version, live, evidence, renews_outlines=outliner == best)


def _is_doubted(by_lab: Evidence, live: ModelVersion) -> bool:
    """Tell whether it is worse on the lab's samples, or no cure for what the lab has found.

    A new version starts without the lab's findings, so the belt scale alone would vouch for it.
    """
    paired = by_lab.paired
    if not paired.samples or paired.verdict == ChallengerVerdict.WINS:
        return False
    return paired.challenger > paired.live or lab_speaks_against(live)


def challenge(version: ModelVersion, by: str) -> None:
    deploy(version, Deployment.Role.CHALLENGER, by)
    announce(ChallengerNamed(version.pk))


def promote(gate: Gate, by: str, reason: str = "") -> None:
    """Make the gate's version answer for frames from now on. Earlier estimates stay as they are."""
    check_can_go_live(gate)
    make_live(gate, by, reason)


def check_can_go_live(gate: Gate) -> None:
    """Raise `BadInput` if it cannot answer. This may measure frames, so it must hold no lock."""
    version = gate.version
    if not carries(version.stream, version.material_id):
        raise BadInput(NOT_CARRIED)
    if not is_sound(version):
        raise BadInput(DAMAGED)
    if version.is_foreign and version != gate.live:
        # The stream may have had no frames when it was uploaded, or other ones.
        model = load_model(version)
        objection = objection_on_frames(
            model, version.stream, version.quantity, version.material_id
        )
        if objection:
            raise BadInput(objection)


@transaction.atomic
def make_live(gate: Gate, by: str, reason: str = "") -> None:
    """Take the last step of `promote`, after `check_can_go_live`."""
    version = gate.version
    version.stream.lock()
    live = DeploymentHistory(version.stream, version.quantity).live(version.material_id)
    if live == version:
        return
    if live != gate.live:
        raise BadInput(_("Another version has just gone live. Look at the evidence again."))
    if gate.is_doubted_by_lab and not reason.strip():
        raise BadInput(
            _("The lab's samples do not bear this model out. Write down why it should go live.")
        )
    if gate.needs_reason and not reason.strip():
        raise BadInput(
            _("This model looks worse than what it replaces. Write down why it should go live.")
        )
    deploy(version, Deployment.Role.LIVE, by, evidence=gate.in_words, reason=reason.strip())
    announce(VersionPromoted(version.stream_id, version.quantity, is_first=live is None))


@transaction.atomic
def roll_back(version: ModelVersion, by: str, reason: str = "") -> ModelVersion:
    """Replace a live version by the one before it, and give that one.

    The caller names the version, so that a double click goes back only once.
    """
    version.stream.lock()
    earlier = DeploymentHistory(version.stream, version.quantity).before(version)
    if earlier is None:
        message = _("Version {number} is not live, or none was live before it.")
        raise BadInput(message.format(number=version.number))
    deploy(
        earlier,
        Deployment.Role.LIVE,
        by,
        material_id=version.material_id or version.stream.material_id,
        rolls_back=True,
        reason=reason.strip(),
    )
    return earlier
