"""Whether the camera's error against the lab is small enough to decide a product's limits."""

from collections.abc import Sequence
from math import isnan, nan

import numpy as np

from beltlab.products.limits import Limit
from beltlab.quality.agreement import AgreementSummary, SieveAgreement
from beltlab.quality.findings import Shortfall
from beltlab.quality.models import Comparison
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES

MOST_ERROR_WITHOUT_LIMITS_PCT = 10.0
"""The bar for a percentage, until a product sets one. Few limits are over 20 points wide."""


def shortfall_of(
    stream: Stream, summary: AgreementSummary, recent: Sequence[Comparison]
) -> Shortfall | None:
    """Find the limit that the camera is furthest from deciding, among those that it measures."""
    inferred_mm = _inferred_sieves_mm(recent)
    measured = [sieve for sieve in summary.sieves if sieve.sieve_mm not in inferred_mm]
    if not measured or QUANTITIES[summary.quantity].is_mass:
        return None
    limits = _latest_limits(stream, summary.quantity)
    if limits:
        candidates = [_against(limit, measured) for limit in limits]
    else:
        candidates = [_against_no_limit(sieve) for sieve in measured]
    too_coarse = [each for each in candidates if each and each.within_pct > each.needed_pct]
    return max(too_coarse, key=lambda each: each.within_pct - each.needed_pct, default=None)


def _inferred_sieves_mm(recent: Sequence[Comparison]) -> set[float]:
    inferred_mm = set()
    for comparison in recent:
        if comparison.sieves_mm and comparison.inferred:
            sieves = zip(comparison.sieves_mm, comparison.inferred, strict=True)
            inferred_mm |= {sieve_mm for sieve_mm, is_inferred in sieves if is_inferred}
    return inferred_mm


def _latest_limits(stream: Stream, quantity: str) -> list[Limit]:
    """Give the limits of the stream's latest batch that had any for the quantity."""
    limited = stream.batches.filter(product__product__quantity=quantity).select_related("product")
    batch = limited.order_by("starts_at").last()
    if batch is None or batch.product is None:
        return []
    return batch.product.limits


def _against(limit: Limit, measured: Sequence[SieveAgreement]) -> Shortfall | None:
    """Set the error beside what the limit needs. Beyond the lab's sieves it is unknown."""
    errors_pct = [_within_pct(sieve) for sieve in measured]
    within_pct = errors_pct[0]
    if limit.sieve_mm:
        known = np.log([sieve.sieve_mm or nan for sieve in measured])
        within_pct = float(np.interp(np.log(limit.sieve_mm), known, errors_pct, nan, nan))
    if isnan(within_pct):
        return None
    return Shortfall(
        sieve_mm=limit.sieve_mm, within_pct=within_pct, needed_pct=limit.most_error_pct
    )


def _against_no_limit(sieve: SieveAgreement) -> Shortfall:
    return Shortfall(
        sieve_mm=sieve.sieve_mm,
        within_pct=_within_pct(sieve),
        needed_pct=MOST_ERROR_WITHOUT_LIMITS_PCT,
    )


def _within_pct(sieve: SieveAgreement) -> float:
    return float(max(map(abs, sieve.figures.limits)))
