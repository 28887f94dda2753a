"""How each state of trust reads."""

from django.utils.translation import gettext_lazy as _

from beltlab.badges import Badge, Style
from beltlab.quality.findings import Shortfall, Trust
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust import LEAST_JUDGED, since_checked, trust_now
from estimators.validation.intervals import MIN_SAMPLES

_SHOWN = {
    Trust.UNTRAINED: (Style.OPEN, _("Not yet calibrated: {samples} of {needed} samples")),
    Trust.READY: (Style.OPEN, _("Ready to train on {samples} samples")),
    Trust.PROVISIONAL: (Style.OPEN, _("Leans on its sister plants: {samples} of {needed} samples")),
    Trust.DOUBT: (Style.BAD, _("In doubt: {changed} has changed")),
    Trust.REFUSES: (Style.BAD, _("Refuses most samples")),
    Trust.DRIFTING: (Style.BAD, _("Drifting from the lab")),
    Trust.DISAGREES: (Style.BAD, _("Disagrees with the lab")),
    Trust.ODD: (Style.BAD, _("Its images have changed in {trait}")),
    Trust.UNCHECKED: (Style.OPEN, _("Calibrated; {checked} of {least} samples checked since")),
    Trust.IMPRECISE: (Style.OPEN, _("Not precise enough")),
    Trust.STALE: (Style.OPEN, _("Not checked by the lab for {days} days")),
    Trust.AGREES: (Style.GOOD, _("Agrees with the lab")),
}
_DISTRUSTED = {
    Trust.PROVISIONAL: _("The model leans on its sister plants."),
    Trust.DOUBT: _("The set-up is not the one that the model learnt under."),
    Trust.REFUSES: _("The model refuses most samples."),
    Trust.DRIFTING: _("The model drifts from the lab."),
    Trust.DISAGREES: _("The model disagrees with the lab."),
    Trust.ODD: _("The images are unlike those that the model learnt from."),
    Trust.CABINET: _("No check of the reference piece vouches for the cabinet."),
}
_PARTS_OF_SETUP = {
    "scale": _("the scale"),
    "region": _("the region"),
    "camera": _("the camera"),
    "measuring": _("how it measures"),
}


def trust_in_words(status: StreamStatus) -> Badge:
    trust = trust_now(status)
    style, template = _SHOWN[trust]
    words = template.format(
        samples=status.samples,
        needed=MIN_SAMPLES,
        checked=status.checked,
        least=LEAST_JUDGED,
        changed=_PARTS_OF_SETUP.get(status.changed),
        trait=status.odd_trait,
        days=since_checked(status).days,
    )
    if trust == Trust.IMPRECISE and status.agreement and status.agreement.shortfall:
        return Badge(style, words, _shortfall_in_words(status.agreement.shortfall))
    return Badge(style, words)


def _shortfall_in_words(shortfall: Shortfall) -> str:
    if shortfall.sieve_mm:
        words = _("Within {within:.1f} points at {sieve:g} mm, where {needed:.1f} are needed.")
    else:
        words = _("Within {within:.1f} points, where {needed:.1f} are needed.")
    return words.format(
        within=shortfall.within_pct, sieve=shortfall.sieve_mm, needed=shortfall.needed_pct
    )


def distrust_in_words(distrust: Trust) -> str:
    """Say, in a sentence, why a model in one of the states of `NOT_TRUSTED` decides nothing."""
    return str(_DISTRUSTED[distrust])
