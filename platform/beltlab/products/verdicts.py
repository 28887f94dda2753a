"""What the camera finds against a product's limits, sieve by sieve. `judging.py` decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, nan

import numpy as np

from beltlab.estimates.summaries import CoarseSieve, CurveSummary, PeriodSummary
from beltlab.products.limits import Limit, is_lump
from beltlab.products.verdict_values import LimitState, LumpFound, Verdict
from beltlab.streams.models import ProductVersion
from estimators.values.answers import Interval

PRECEDENCE = (
    LimitState.UNCALIBRATED,
    LimitState.UNTRUSTED,
    LimitState.OUT,
    LimitState.CLOSE,
    LimitState.IN,
    LimitState.UNSEEN,
    LimitState.NONE,
)
"""A period takes the first of these that any of its limits has."""
BY_MODEL = (LimitState.OUT, LimitState.CLOSE, LimitState.IN)
"""The states that rest on a model's interval."""


@dataclass(frozen=True)
class Judged:
    limit: Limit
    state: LimitState
    value: float | None = None
    interval: Interval | None = None
    by_sample: str = ""
    """The code of the sample that settled it."""


def judge(limits: Sequence[Limit], summary: PeriodSummary) -> list[Judged]:
    """Judge a period against each of the limits."""
    if summary.curve:
        return _judge_curve(limits, summary.curve, summary.coarse_sieves)
    amount = summary.amount
    if amount:
        return [judge_value(limit, amount.value, amount.interval) for limit in limits]
    return [Judged(limit, LimitState.NONE) for limit in limits]


def _judge_curve(
    limits: Sequence[Limit], summary: CurveSummary, coarse_sieves: Sequence[CoarseSieve]
) -> list[Judged]:
    # A limit without a sieve gets NaN, as one beyond the curve does, and so counts as unseen.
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
            judged.append(judge_value(limit, value, interval))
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


def judge_value(limit: Limit, value: float, interval: Interval | None) -> Judged:
    if interval is None:
        return Judged(limit, LimitState.UNCALIBRATED, value)
    holds = limit.holds(interval)
    if holds is None:
        return Judged(limit, LimitState.CLOSE, value, interval)
    if holds:
        return Judged(limit, LimitState.IN, value, interval)
    return Judged(limit, LimitState.OUT, value, interval)


def rests_on_model(judged: Sequence[Judged]) -> bool:
    return any(each.state in BY_MODEL for each in judged)


def without_trust(judged: Sequence[Judged]) -> list[Judged]:
    """Take back all that a model's interval has decided."""
    return [
        replace(each, state=LimitState.UNTRUSTED) if each.state in BY_MODEL else each
        for each in judged
    ]


def state_of(judged: Sequence[Judged]) -> LimitState:
    return min((each.state for each in judged), key=PRECEDENCE.index)


def judge_largest(limit_mm: float, summary: PeriodSummary) -> LimitState:
    """Judge a period against a largest size. That needs no calibration."""
    if summary.largest:
        return LimitState.OUT if is_lump(summary.largest.size_mm, limit_mm) else LimitState.IN
    if summary.curve is None:
        return LimitState.NONE
    if summary.curve.particles:
        return LimitState.UNSEEN  # There were stones, but Beltlab 0.1 kept no largest.
    return LimitState.IN  # There was only sand.


def lump_in(product: ProductVersion, summary: PeriodSummary) -> LumpFound | None:
    """Give the period's largest stone, if the product does not allow it."""
    stone = summary.largest
    limit_mm = product.largest_mm
    if stone and limit_mm and is_lump(stone.size_mm, limit_mm):
        return LumpFound(size_mm=stone.size_mm, limit_mm=limit_mm, frame_id=stone.frame_id)
    return None


def verdict_on_largest(limit_mm: float, summary: PeriodSummary) -> Verdict:
    """Judge a period whose product has a largest size, and no other limit."""
    state = judge_largest(limit_mm, summary)
    # `Verdict.lump` is what puts it out.
    return Verdict(state=LimitState.IN if state == LimitState.OUT else state)


def are_lumps_unseen(product: ProductVersion, summary: PeriodSummary) -> bool:
    if product.largest_mm is None:
        return False
    return judge_largest(product.largest_mm, summary) == LimitState.UNSEEN
