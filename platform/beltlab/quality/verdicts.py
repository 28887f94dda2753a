"""Whether a period's material is within its product's limits, sieve by sieve."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf, isnan, nan
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from beltlab.lab.models import standing_results
from beltlab.quality.models import Comparison
from beltlab.streams.models import Batch
from estimators.limits import Limit
from estimators.sieving.curve import Curve, mean_curve

STATES = {
    "out": ("bad", _("Out of limits")),
    "close": ("open", _("Too close to call: sample now")),
    "in": ("good", _("In limits")),
    "unseen": ("open", _("Not measured")),
    "uncalibrated": ("open", _("No verdict: not calibrated")),
    "none": ("open", _("Nothing to judge yet")),
}
"""A period takes the first of these that any of its sieves has."""
WHEN_OVER = {"close": _("Too close to call"), "none": _("Nothing to judge")}
PARTLY_IN = _("In limits on the measured sieves")
SEARCHED_SAMPLES, CONFIRMS_FOR = 10, timedelta(days=90)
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
    is_partial = state == "in" and any(each.state == "unseen" for each in judged)
    return style, str(PARTLY_IN if is_partial else WHEN_OVER.get(state, words))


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
    """Whether the product's latest sample that decides these limits met them, and its day.

    To confirm them it must have all their sieves. Only the batch's own sample can fail it.
    """
    for captured_at, curve in _sieved(batch):
        found = curve.passing_at([limit.sieve_mm or nan for limit in limits]).tolist()
        met = [each.holds((p, p)) for each, p in zip(limits, found, strict=True) if not isnan(p)]
        if not all(met) and captured_at < batch.starts_at:
            return []
        if not all(met) or len(met) == len(limits):
            return [all(met), f"{captured_at.astimezone(batch.stream.plant.zone):%-d %b %Y}"]
    return []


def _sieved(batch: Batch) -> list[tuple[datetime, Curve]]:
    """From the results themselves: a comparison keeps only the sieves that its model knows."""
    assert batch.product
    alike = Batch.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=OuterRef("captured_at")),
        stream=batch.stream_id,
        product__product=batch.product.product_id,
        starts_at__lte=OuterRef("captured_at"),
    ).exclude(starts_at__gt=batch.starts_at)
    compared = Comparison.objects.filter(Exists(alike), stream=batch.stream_id, quantity="psd")
    compared = compared.filter(captured_at__gte=batch.starts_at - CONFIRMS_FOR)
    compared = compared.filter(captured_at__lt=batch.ends_at) if batch.ends_at else compared
    latest = compared.order_by("-captured_at").values_list("sample", "captured_at")
    times = dict(latest[:SEARCHED_SAMPLES])
    results = standing_results().filter(sample__in=times)
    return [
        (captured_at, mean_curve(curves))
        for pk, captured_at in times.items()
        if (curves := [r.curve for r in results if r.sample_id == pk and r.curve])
    ]


def verdict_in_words(verdict: dict[str, Any], is_over: bool = False) -> tuple[str, str, str]:
    """A style, the words, and what there is to add."""
    style, words = STATES[verdict["state"]]
    words = WHEN_OVER.get(verdict["state"], words) if is_over else words
    if sieves_mm := verdict.get("sieves_mm"):
        sieves = ", ".join(f"{size:g}" for size in sieves_mm)
        return style, str(words), _("At {sieves} mm.").format(sieves=sieves)
    match verdict.get("others"):
        case [True, day]:
            note = _("The lab last confirmed the others on {day}.")
            return style, str(PARTLY_IN), note.format(day=day)
        case [False, day]:
            note = _("Found by the lab on {day}, on a sieve that the camera does not measure.")
            return "bad", str(STATES["out"][1]), note.format(day=day)
        case []:
            return style, str(PARTLY_IN), str(_("The lab has not confirmed the others."))
    return style, str(words), ""
