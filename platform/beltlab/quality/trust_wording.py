"""How each state of trust reads."""

from django.utils.translation import gettext_lazy as _

from beltlab.badges import Badge, Style
from beltlab.quality.findings import Trust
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
    Trust.STALE: (Style.OPEN, _("Not checked by the lab for {days} days")),
    Trust.AGREES: (Style.GOOD, _("Agrees with the lab")),
}
_PARTS_OF_SETUP = {
    "scale": _("the scale"),
    "region": _("the region"),
    "camera": _("the camera"),
    "measuring": _("how it measures"),
}


def trust_in_words(status: StreamStatus) -> Badge:
    style, template = _SHOWN[trust_now(status)]
    words = template.format(
        samples=status.samples,
        needed=MIN_SAMPLES,
        checked=status.checked,
        least=LEAST_JUDGED,
        changed=_PARTS_OF_SETUP.get(status.changed),
        trait=status.odd_trait,
        days=since_checked(status).days,
    )
    return Badge(style, words)
