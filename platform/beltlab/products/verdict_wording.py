"""How a verdict reads, on pages, in reports and in alerts."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from beltlab.badges import Badge, Style
from beltlab.languages.messages import Day, Message, joined, phrase
from beltlab.products.limits import size_as_shown
from beltlab.products.verdict_values import FailedSample, LabCheck, LimitState, LumpFound, Verdict
from beltlab.quality.trust_wording import distrust_message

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
        return str(note_without_lump(verdict))
    if verdict.outcome_without_lump == LimitState.OUT:
        return f"{note_without_lump(verdict)} {lump_in_words(verdict.lump)}"
    return lump_in_words(verdict.lump)


def lump_in_words(lump: LumpFound) -> str:
    size_mm = size_as_shown(lump.size_mm, lump.limit_mm)
    words = phrase(
        "A lump of {size:g} mm, where {limit:g} mm is allowed.", size=size_mm, limit=lump.limit_mm
    )
    return str(words)


def note_without_lump(verdict: Verdict) -> Message:
    if verdict.failed:
        return _note_on_failures(verdict)
    if verdict.distrust:
        return joined(distrust_message(verdict.distrust), phrase("Only a lab sample can decide."))
    if verdict.sieves_mm:
        return phrase("At {sieves} mm.", sieves=tuple(verdict.sieves_mm))
    sentences = []
    if verdict.settled_by:
        sentences.append(
            phrase("By the lab's sample {codes}.", codes=", ".join(verdict.settled_by))
        )
    if verdict.is_partial:
        sentences.append(_note_on_others(verdict.lab))
    return joined(*sentences)


def _note_on_others(lab: LabCheck | None) -> Message:
    if lab is None:
        return phrase("The lab has not confirmed the others.")
    day = Day(lab.day)
    if lab.met:
        return phrase("The lab last confirmed the others on {day}.", day=day)
    return phrase(
        "Found by the lab on {day}, on a sieve that the camera does not measure.", day=day
    )


def _note_on_failures(verdict: Verdict) -> Message:
    sentences = [_failure_in_words(sample) for sample in verdict.failed[:MOST_NAMED_FAILURES]]
    further = len(verdict.failed) - MOST_NAMED_FAILURES
    if further > 0:
        sentences.append(phrase("Further samples that failed: {count}.", count=further))
    if verdict.passed_since:
        sentences.append(phrase("Sample {code} passed later.", code=verdict.passed_since))
    return joined(*sentences)


def _failure_in_words(sample: FailedSample) -> Message:
    if sample.sieves_mm:
        text = gettext_noop("The lab's sample {code} of {day} failed at {sieves} mm.")
    elif sample.content_pct is not None:
        text = gettext_noop("The lab's sample {code} of {day} failed, with {content:g} %.")
    else:
        text = gettext_noop("The lab's sample {code} of {day} failed.")
    return phrase(
        text,
        code=sample.code,
        day=Day(sample.day),
        sieves=tuple(sample.sieves_mm),
        content=sample.content_pct,
    )


def state_in_words(state: LimitState, by_lab: bool = False) -> Badge:
    """Word where one limit stands, for a table."""
    style, shown = SHOWN[state]
    words = str(WHEN_OVER.get(state, shown))
    if by_lab:
        words = _("{state}, by the lab").format(state=words)
    return Badge(style, words)
