"""Whether a period's material is within its product's limits, sieve by sieve."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf, isnan, nan

import numpy as np
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from beltlab.badges import Badge, Style
from beltlab.estimates.summaries import CoarseSieve, CurveSummary, PeriodSummary
from beltlab.lab.models import standing_results
from beltlab.quality.findings import LabCheck, LimitState, LumpFound, Verdict
from beltlab.quality.models import Comparison
from beltlab.streams.models import Batch, ProductVersion
from estimators.answers import Interval
from estimators.limits import Limit, is_lump, size_as_shown
from estimators.sieving.curve import Curve, mean_curve

PRECEDENCE = (
    LimitState.UNCALIBRATED,
    LimitState.OUT,
    LimitState.CLOSE,
    LimitState.IN,
    LimitState.UNSEEN,
    LimitState.NONE,
)
"""A period takes the first of these that any of its limits has."""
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
SEARCHED_SAMPLES, CONFIRMS_FOR = 10, timedelta(days=90)


@dataclass(frozen=True)
class Judged:
    limit: Limit
    state: LimitState
    value: float | None = None
    interval: Interval | None = None


def judge(limits: Sequence[Limit], summary: PeriodSummary) -> list[Judged]:
    """Judge a period against each of the limits."""
    if summary.curve:
        return _judge_curve(limits, summary.curve, summary.coarse_sieves)
    amount = summary.amount
    if amount:
        return [_judge_value(limit, amount.value, amount.interval) for limit in limits]
    return [Judged(limit, LimitState.NONE) for limit in limits]


def _judge_curve(
    limits: Sequence[Limit], summary: CurveSummary, coarse_sieves: Sequence[CoarseSieve]
) -> list[Judged]:
    wanted_mm = [limit.sieve_mm or nan for limit in limits]
    values = summary.curve.passing_at(wanted_mm).tolist()
    intervals = _intervals_at(wanted_mm, summary)
    sieves = zip(summary.sieves_mm, summary.inferred, strict=True)
    finest_seen_mm = min((size for size, inferred in sieves if not inferred), default=inf)
    coarse = {sieve.sieve_mm: sieve for sieve in coarse_sieves}
    judged = []
    for limit, sieve_mm, value, interval in zip(limits, wanted_mm, values, intervals, strict=True):
        if sieve_mm in coarse:
            value = coarse[sieve_mm].passing_pct
            interval = coarse[sieve_mm].interval
        if isnan(value):
            judged.append(Judged(limit, LimitState.UNSEEN))
        elif sieve_mm < finest_seen_mm:
            judged.append(Judged(limit, LimitState.UNSEEN, value, interval))
        else:
            judged.append(_judge_value(limit, value, interval))
    return judged


def _intervals_at(sieves_mm: Sequence[float], summary: CurveSummary) -> Sequence[Interval | None]:
    """Interpolate the interval. Beyond a curve that has reached 100, it is the last sieve's."""
    if summary.interval is None:
        return [None] * len(sieves_mm)
    wanted = np.log(sieves_mm)
    known = np.log(summary.sieves_mm)
    lows = np.interp(wanted, known, [low for low, _high in summary.interval])
    highs = np.interp(wanted, known, [high for _low, high in summary.interval])
    return list(zip(lows.tolist(), highs.tolist(), strict=True))


def _judge_value(limit: Limit, value: float, interval: Interval | None) -> Judged:
    if interval is None:
        return Judged(limit, LimitState.UNCALIBRATED, value)
    holds = limit.holds(interval)
    if holds is None:
        return Judged(limit, LimitState.CLOSE, value, interval)
    if holds:
        return Judged(limit, LimitState.IN, value, interval)
    return Judged(limit, LimitState.OUT, value, interval)


def state_of(judged: Sequence[Judged]) -> LimitState:
    return min((each.state for each in judged), key=PRECEDENCE.index)


def judge_largest(limit_mm: float, summary: PeriodSummary) -> LimitState:
    """Judge a period against a largest size. That needs no calibration."""
    if summary.largest:
        return LimitState.OUT if is_lump(summary.largest.size_mm, limit_mm) else LimitState.IN
    if summary.curve is None:
        return LimitState.NONE
    if summary.curve.particles:
        return LimitState.UNSEEN  # Features of Beltlab 0.1 do not say.
    return LimitState.IN


def lump_in(product: ProductVersion, summary: PeriodSummary) -> LumpFound | None:
    """Give the period's largest stone, if the product does not allow it."""
    stone = summary.largest
    limit_mm = product.largest_mm
    if stone and limit_mm and is_lump(stone.size_mm, limit_mm):
        return LumpFound(size_mm=stone.size_mm, limit_mm=limit_mm, frame_id=stone.frame_id)
    return None


def verdict_on(batch: Batch, summary: PeriodSummary) -> Verdict:
    """Judge a period of the batch, and ask the lab about the limits that the camera cannot see."""
    assert batch.product
    verdict = _verdict_on_limits(batch, batch.product, summary)
    return replace(
        verdict,
        lump=lump_in(batch.product, summary),
        lumps_unseen=_are_lumps_unseen(batch.product, summary),
    )


def _are_lumps_unseen(product: ProductVersion, summary: PeriodSummary) -> bool:
    if product.largest_mm is None:
        return False
    return judge_largest(product.largest_mm, summary) == LimitState.UNSEEN


def _verdict_on_limits(batch: Batch, product: ProductVersion, summary: PeriodSummary) -> Verdict:
    if product.largest_mm and not product.limits:
        state = judge_largest(product.largest_mm, summary)
        # `Verdict.lump` is what puts it out, and there is no other limit to fail.
        return Verdict(state=LimitState.IN if state == LimitState.OUT else state)
    judged = judge(product.limits, summary)
    state = state_of(judged)
    if state in (LimitState.OUT, LimitState.CLOSE):
        deciding = [each.limit for each in judged if each.state == state]
        sieves_mm = tuple(limit.sieve_mm for limit in deciding if limit.sieve_mm)
        return Verdict(state=state, sieves_mm=sieves_mm)
    unseen = [each.limit for each in judged if each.state == LimitState.UNSEEN]
    if state == LimitState.IN and unseen:
        return Verdict(state=state, is_partial=True, lab=_lab_check(batch, unseen))
    return Verdict(state=state)


def _lab_check(batch: Batch, limits: Sequence[Limit]) -> LabCheck | None:
    """Find the product's latest sample that decides these limits, and whether it met them.

    To confirm them it must have all their sieves. Only the batch's own sample can fail it.
    """
    for captured_at, curve in _sieved(batch):
        found = curve.passing_at([limit.sieve_mm or nan for limit in limits]).tolist()
        met = [each.holds((p, p)) for each, p in zip(limits, found, strict=True) if not isnan(p)]
        if not all(met) and captured_at < batch.starts_at:
            return None
        if not all(met) or len(met) == len(limits):
            day = captured_at.astimezone(batch.stream.plant.zone).date()
            return LabCheck(met=all(met), day=day)
    return None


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


def states_of(product: ProductVersion, summary: PeriodSummary) -> list[LimitState]:
    """List the states that decide the camera's verdict on a period. A lump decides alone."""
    if lump_in(product, summary):
        return [LimitState.OUT]
    if product.largest_mm and not product.limits:
        return [judge_largest(product.largest_mm, summary)]
    states = [each.state for each in judge(product.limits, summary)]
    if _are_lumps_unseen(product, summary):
        states.append(LimitState.UNSEEN)
    return states


def briefly(states: Sequence[LimitState]) -> Badge:
    """Word the camera's verdict without a note, for a list of periods that are over."""
    state = min(states, key=PRECEDENCE.index)
    style, words = SHOWN[state]
    if state == LimitState.IN and LimitState.UNSEEN in states:
        return Badge(style, str(PARTLY_IN))
    return Badge(style, str(WHEN_OVER.get(state, words)))
