"""How a verdict reads, on pages, in reports and in alerts."""

from collections.abc import Sequence

from django.utils.translation import gettext_lazy as _

from beltlab.badges import Badge, Style
from beltlab.products.limits import size_as_shown
from beltlab.products.verdict_values import FailedSample, LabCheck, LimitState, LumpFound, Verdict
from beltlab.quality.trust_wording import distrust_in_words

MOST_NAMED_FAILURES = 3
SHOWN = {
    LimitState.OUT: (Style.BAD, _("Out of limits")),
    LimitState.CLOSE: (Style.OPEN, _("Too close to call: sample now")),
    LimitState.IN: (Style.GOOD, _("In limits")),
    LimitState.UNSEEN: (Style.OPEN, _("Not measured")),
    LimitState.UNCALIBRATED: (Style.OPEN, _("No verdict: not calibrated")),
    LimitState.UNTRUSTED: (Style.OPEN, _("No verdict: model not trusted")),
    LimitState.NONE: (Style.OPEN, _("Nothing to judge yet")),
}
WHEN_OVER = {LimitState.CLOSE: _("Too close to call"), LimitState.NONE: _("Nothing to judge")}
PARTLY_IN = _("In limits on the measured sieves")
LUMPS_UNSEEN = _("The largest size is not checked: an agent of Beltlab 0.1 does not measure it.")


def verdict_in_words(verdict: Verdict, is_over: bool = False) -> Badge:
    return headline_of(verdict, is_over)._replace(note=_note(verdict))


def headline_of(verdict: Verdict, is_over: bool) -> Badge:
    """Word the verdict without its note, as a list needs it."""
    outcome = verdict.outcome
    style, words = SHOWN[outcome]
    if is_over:
        words = WHEN_OVER.get(outcome, words)
    if (verdict.is_partial or verdict.lumps_unseen) and outcome == LimitState.IN:
        words = PARTLY_IN
    return Badge(style, str(words))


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
    if verdict.failed:
        return _note_on_failures(verdict)
    if verdict.distrust:
        reason = distrust_in_words(verdict.distrust)
        return _("{reason} Only a lab sample can decide.").format(reason=reason)
    if verdict.sieves_mm:
        return _("At {sieves} mm.").format(sieves=_listed(verdict.sieves_mm))
    sentences = []
    if verdict.settled_by:
        codes = ", ".join(verdict.settled_by)
        sentences.append(_("By the lab's sample {codes}.").format(codes=codes))
    if verdict.is_partial:
        sentences.append(_note_on_others(verdict.lab))
    return " ".join(sentences)


def _note_on_others(lab: LabCheck | None) -> str:
    if lab is None:
        return str(_("The lab has not confirmed the others."))
    if lab.met:
        note = _("The lab last confirmed the others on {day}.")
    else:
        note = _("Found by the lab on {day}, on a sieve that the camera does not measure.")
    return note.format(day=f"{lab.day:%-d %b %Y}")


def _note_on_failures(verdict: Verdict) -> str:
    sentences = [_failure_in_words(sample) for sample in verdict.failed[:MOST_NAMED_FAILURES]]
    further = len(verdict.failed) - MOST_NAMED_FAILURES
    if further > 0:
        sentences.append(_("Further samples that failed: {count}.").format(count=further))
    if verdict.passed_since:
        sentences.append(_("Sample {code} passed later.").format(code=verdict.passed_since))
    return " ".join(sentences)


def _failure_in_words(sample: FailedSample) -> str:
    if sample.sieves_mm:
        words = _("The lab's sample {code} of {day} failed at {sieves} mm.")
    elif sample.content_pct is not None:
        words = _("The lab's sample {code} of {day} failed, with {content:g} %.")
    else:
        words = _("The lab's sample {code} of {day} failed.")
    return words.format(
        code=sample.code,
        day=f"{sample.day:%-d %b %Y}",
        sieves=_listed(sample.sieves_mm),
        content=sample.content_pct,
    )


def _listed(sieves_mm: Sequence[float]) -> str:
    return ", ".join(f"{size:g}" for size in sieves_mm)


def state_in_words(state: LimitState, by_lab: bool = False) -> Badge:
    """Word where one limit stands, for a table."""
    style, shown = SHOWN[state]
    words = str(WHEN_OVER.get(state, shown))
    if by_lab:
        words = _("{state}, by the lab").format(state=words)
    return Badge(style, words)
