"""How a verdict reads, on pages, in reports and in alerts."""

from collections.abc import Sequence

from django.utils.translation import gettext_lazy as _

from beltlab.badges import Badge, Style
from beltlab.products.limits import size_as_shown
from beltlab.products.verdict_values import LimitState, LumpFound, Verdict
from beltlab.products.verdicts import PRECEDENCE

SHOWN = {
    LimitState.OUT: (Style.BAD, _("Out of limits")),
    LimitState.CLOSE: (Style.OPEN, _("Too close to call: sample now")),
    LimitState.IN: (Style.GOOD, _("In limits")),
    LimitState.UNSEEN: (Style.OPEN, _("Not measured")),
    LimitState.UNCALIBRATED: (Style.OPEN, _("No verdict: not calibrated")),
    LimitState.NONE: (Style.OPEN, _("Nothing to judge yet")),
}
WHEN_OVER = {LimitState.CLOSE: _("Too close to call"), LimitState.NONE: _("Nothing to judge")}
PARTLY_IN = _("In limits on the measured sieves")
LUMPS_UNSEEN = _("The largest size is not checked: an agent of Beltlab 0.1 does not measure it.")


def verdict_in_words(verdict: Verdict, is_over: bool = False) -> Badge:
    style, words = SHOWN[verdict.outcome]
    if is_over:
        words = WHEN_OVER.get(verdict.outcome, words)
    if (verdict.is_partial or verdict.lumps_unseen) and verdict.outcome == LimitState.IN:
        words = PARTLY_IN
    return Badge(style, str(words), _note(verdict))


def _note(verdict: Verdict) -> str:
    if verdict.lump is None and verdict.lumps_unseen:
        return f"{note_without_lump(verdict)} {LUMPS_UNSEEN}".strip()
    if verdict.lump is None:
        return note_without_lump(verdict)
    if verdict.outcome_without_lump == LimitState.OUT:
        return f"{note_without_lump(verdict)} {lump_in_words(verdict.lump)}"
    return lump_in_words(verdict.lump)


def lump_in_words(lump: LumpFound) -> str:
    size_mm = size_as_shown(lump.size_mm, lump.limit_mm)
    words = _("A lump of {size:g} mm, where {limit:g} mm is allowed.")
    return words.format(size=size_mm, limit=lump.limit_mm)


def note_without_lump(verdict: Verdict) -> str:
    if verdict.sieves_mm:
        sieves = ", ".join(f"{size:g}" for size in verdict.sieves_mm)
        return _("At {sieves} mm.").format(sieves=sieves)
    if not verdict.is_partial:
        return ""
    if verdict.lab is None:
        return str(_("The lab has not confirmed the others."))
    if verdict.lab.met:
        note = _("The lab last confirmed the others on {day}.")
    else:
        note = _("Found by the lab on {day}, on a sieve that the camera does not measure.")
    return note.format(day=f"{verdict.lab.day:%-d %b %Y}")


def briefly(states: Sequence[LimitState]) -> Badge:
    """Word the camera's verdict without a note, for a list of periods that are over."""
    state = min(states, key=PRECEDENCE.index)
    style, words = SHOWN[state]
    if state == LimitState.IN and LimitState.UNSEEN in states:
        return Badge(style, str(PARTLY_IN))
    return Badge(style, str(WHEN_OVER.get(state, words)))
