"""How each state of trust reads."""

import math

from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from beltlab.badges import Badge, Style
from beltlab.languages.messages import Message, phrase
from beltlab.languages.recognising import translated
from beltlab.quality.findings import Shortfall, Trust
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust import LEAST_JUDGED, since_checked, trust_now
from estimators.validation.intervals import MIN_SAMPLES
from estimators.validation.student import bound_as_shown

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
_SHOWN_BY_SCALE = {
    Trust.DRIFTING: _("Drifting from the belt scale"),
    Trust.DISAGREES: _("Disagrees with the belt scale"),
    Trust.STALE: _("Not checked by the belt scale for {days} days"),
    Trust.AGREES: _("Agrees with the belt scale"),
}
_DISTRUSTED = {
    Trust.PROVISIONAL: phrase("The model leans on its sister plants."),
    Trust.DOUBT: phrase("The set-up is not the one that the model learnt under."),
    Trust.REFUSES: phrase("The model refuses most samples."),
    Trust.DRIFTING: phrase("The model drifts from the lab."),
    Trust.DISAGREES: phrase("The model disagrees with the lab."),
    Trust.ODD: phrase("The images are unlike those that the model learnt from."),
    Trust.CABINET: phrase("No check of the reference piece vouches for the cabinet."),
}
_DISTRUSTED_BY_SCALE = _DISTRUSTED | {
    Trust.DRIFTING: phrase("The model drifts from the belt scale."),
    Trust.DISAGREES: phrase("The model disagrees with the belt scale."),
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
    if status.checked_by_scale:
        template = _SHOWN_BY_SCALE.get(trust, template)
    words = template.format(
        samples=status.samples,
        needed=MIN_SAMPLES,
        checked=status.checked,
        least=LEAST_JUDGED,
        changed=_PARTS_OF_SETUP.get(status.changed),
        trait=translated(status.odd_trait),
        days=since_checked(status).days,
    )
    if trust == Trust.IMPRECISE and status.agreement and status.agreement.shortfall:
        return Badge(style, words, _shortfall_in_words(status.agreement.shortfall))
    return Badge(style, words)


def _shortfall_in_words(shortfall: Shortfall) -> str:
    """Round the two figures apart, so that the error never seems to be small enough."""
    if shortfall.sieve_mm:
        text = gettext_noop(
            "It can be {off:g} points off at {sieve:g} mm, where the limits allow {needed:g}."
        )
    else:
        text = gettext_noop("It can be {off:g} points off, where the limits allow {needed:g}.")
    off_pct = bound_as_shown(shortfall.within_pct)
    needed_pct = math.floor(round(100 * shortfall.needed_pct, 6)) / 100
    return str(phrase(text, off=off_pct, sieve=shortfall.sieve_mm, needed=needed_pct))


def distrust_message(distrust: Trust) -> Message:
    """Say, in a sentence, why a model in one of the states of `NOT_TRUSTED` decides nothing."""
    return _DISTRUSTED[distrust]


def distrust_in_words(distrust: Trust, by_scale: bool = False) -> str:
    return str(_DISTRUSTED_BY_SCALE[distrust] if by_scale else distrust_message(distrust))
