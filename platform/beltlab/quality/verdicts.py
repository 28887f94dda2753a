"""Whether a period's material is within its product's limits, sieve by sieve."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isnan, nan
from typing import Any

import numpy as np
from django.utils.translation import gettext_lazy as _

from beltlab.quality.models import Comparison
from beltlab.streams.models import Batch
from estimators.limits import Limit
from estimators.sieving.curve import Curve

STATES = {
    "out": ("bad", _("Out of limits")),
    "close": ("open", _("Too close to call: sample now")),
    "in": ("good", _("In limits")),
    "unseen": ("open", _("Not measured")),
    "uncalibrated": ("open", _("No verdict: not calibrated")),
    "none": ("open", _("Nothing to judge yet")),
}
"""A period takes the first of these that any of its sieves has."""
CLOSE = _("Too close to call")
_OF_LIMIT = {True: "in", False: "out", None: "close"}


@dataclass(frozen=True)
class Judged:
    limit: Limit
    state: str
    value: float | None = None
    interval: Sequence[float] | None = None


def judge(limits: Sequence[Limit], summary: dict[str, Any]) -> list[Judged]:
    """`summary` is a roll-up's, or an estimate."""
    if summary.get("value") is None:
        return [Judged(limit, "none") for limit in limits]
    if "sieves_mm" not in summary:
        return [_judged(limit, summary["value"], summary["interval"]) for limit in limits]
    sieves_mm, wanted = summary["sieves_mm"], [limit.sieve_mm or nan for limit in limits]
    values = Curve(sieves_mm, summary["value"]).passing_at(wanted).tolist()
    # Beyond a curve that has reached 100, its interval is that of its last sieve.
    ends = [
        np.interp(np.log(wanted), np.log(sieves_mm), end).tolist()
        for end in zip(*summary["interval"] or (), strict=True)
    ]
    seen = [
        size for size, guessed in zip(sieves_mm, summary["inferred"], strict=True) if not guessed
    ]
    return [
        _judged(limit, value, interval, size < min(seen, default=inf))
        for limit, size, value, *interval in zip(limits, wanted, values, *ends, strict=True)
    ]


def _judged(
    limit: Limit, value: float, interval: Sequence[float] | None, inferred: bool = False
) -> Judged:
    if isnan(value):
        return Judged(limit, "unseen")
    state = (
        "unseen" if inferred else _OF_LIMIT[limit.holds(interval)] if interval else "uncalibrated"
    )
    return Judged(limit, state, value, interval or None)


def state_of(judged: Sequence[Judged]) -> str:
    found = {each.state for each in judged}
    return "uncalibrated" if "uncalibrated" in found else next(s for s in STATES if s in found)


def briefly(judged: Sequence[Judged]) -> tuple[str, str]:
    """A style and the words, for a list of periods that are over."""
    style, words = STATES[state := state_of(judged)]
    if state == "in" and any(each.state == "unseen" for each in judged):
        words = _("In limits on the measured sieves")
    return style, str(CLOSE if state == "close" else words)


def verdict_on(batch: Batch, summary: dict[str, Any]) -> dict[str, Any]:
    """In a form that can be stored, for `verdict_in_words`."""
    assert batch.product
    judged = judge(batch.product.limits, summary)
    state = state_of(judged)
    verdict: dict[str, Any] = {"state": state}
    if state in ("out", "close"):
        verdict["sieves_mm"] = [
            j.limit.sieve_mm for j in judged if j.state == state and j.limit.sieve_mm
        ]
    elif state == "in" and (unseen := [each.limit for each in judged if each.state == "unseen"]):
        verdict["others"] = _labs_word(batch, unseen)
    return verdict


def _labs_word(batch: Batch, limits: Sequence[Limit]) -> list[Any]:
    """Whether the latest sample that had any of these sieves met their limits, and its day."""
    samples = Comparison.objects.filter(stream=batch.stream_id, quantity="psd")
    samples = samples.filter(captured_at__lt=batch.ends_at) if batch.ends_at else samples
    for sample in samples.order_by("-captured_at")[:10]:
        found = Curve(sample.sieves_mm or (), sample.lab).passing_at(
            [each.sieve_mm or nan for each in limits]
        )
        if met := [
            limit.holds((p, p)) for limit, p in zip(limits, found, strict=True) if not isnan(p)
        ]:
            return [all(met), f"{sample.captured_at.astimezone(batch.stream.plant.zone):%-d %b %Y}"]
    return []


def verdict_in_words(verdict: dict[str, Any], is_over: bool = False) -> tuple[str, str, str]:
    """A style, the words, and what there is to add."""
    style, words = STATES[verdict["state"]]
    words = CLOSE if is_over and verdict["state"] == "close" else words
    note = ""
    if sieves_mm := verdict.get("sieves_mm"):
        note = _("At {sieves} mm.").format(sieves=", ".join(f"{size:g}" for size in sieves_mm))
    elif others := verdict.get("others"):
        met = _("On the measured sieves; the others were last confirmed by the lab on {day}.")
        missed = _("On the measured sieves; the lab found the others out of limits on {day}.")
        style, note = (
            style if others[0] else "bad",
            (met if others[0] else missed).format(day=others[1]),
        )
    elif others is not None:
        note = str(_("On the measured sieves; the lab has not yet tested the others."))
    return style, str(words), note
