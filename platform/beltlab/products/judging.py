"""The one place where a verdict is reached, for pages, lists, reports, alerts and the API.

1. The camera's interval is held against each limit (`verdicts.py`).
2. A model that was not trusted at the time decides nothing (`quality/distrust.py`).
3. The batch's own samples settle what they can (`last_word.py`).
4. A sample that failed, or a lump, puts it out of limits whatever the rest says.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone
from msgspec.structs import replace

from beltlab.estimates.models import Estimate, of_record
from beltlab.estimates.summaries import PeriodSummary
from beltlab.lab.models import Sample
from beltlab.products import verdicts
from beltlab.products.lab_check import lab_check
from beltlab.products.lab_samples import (
    LabSample,
    PlacedSample,
    samples_during,
    samples_of_frames_set_aside,
    with_results,
)
from beltlab.products.last_word import failed_limits, settled
from beltlab.products.limits import Limit
from beltlab.products.verdict_values import FailedSample, LimitState, Verdict
from beltlab.products.verdicts import Judged
from beltlab.quality.distrust import TrustHistory
from beltlab.quality.findings import Trust
from beltlab.streams.models import Batch, ProductVersion, Stream
from estimators.quantities import QUANTITIES
from estimators.values.answers import AmountAnswer

RUNS_AT_MOST = timedelta(days=1)
"""How far beyond now the samples of a running batch are looked for."""


@dataclass(frozen=True)
class Ruling:
    """A verdict, with what it rests on."""

    verdict: Verdict
    judged: list[Judged]
    samples: list[LabSample]
    """The batch's own, the oldest first."""


class Judge:
    """Judges one quantity on one stream. An instance reads the history of its trust once."""

    def __init__(self, stream: Stream, quantity: str) -> None:
        self._stream = stream
        self._quantity = QUANTITIES[quantity]
        self._trust = TrustHistory(stream, quantity)

    def rule_on(
        self, batch: Batch, summary: PeriodSummary, since: datetime | None = None
    ) -> Ruling:
        """Judge a batch by the summary of its frames: all of them, or those `since` a time."""
        product = batch.product
        assert product
        end = batch.ends_at or timezone.now() + RUNS_AT_MOST
        samples = self._samples_during(product, batch.starts_at, end)

        judged = verdicts.judge(product.limits, summary)
        distrust = None
        if verdicts.rests_on_model(judged):
            distrust = self._trust.distrust_during(since or batch.starts_at, batch.ends_at)
        if distrust:
            judged = verdicts.without_trust(judged)
        if samples:
            judged = settled(judged, samples, self._last_photo_at(end))

        if judged or product.largest_mm is None:
            verdict = _verdict_on_limits(judged, distrust)
        else:
            verdict = verdicts.verdict_on_largest(product.largest_mm, summary)
        if verdict.is_partial:
            unseen = [each.limit for each in judged if each.state == LimitState.UNSEEN]
            check = lab_check(self._stream, product, unseen, batch.starts_at, end)
            verdict = replace(verdict, lab=check)
        verdict = replace(
            self._with_failures(verdict, samples, product.limits, product.largest_mm),
            lump=verdicts.lump_in(product, summary),
            lumps_unseen=verdicts.are_lumps_unseen(product, summary),
        )
        return Ruling(verdict, judged, samples)

    def verdict_on_frame(self, estimate: Estimate, limit: Limit) -> Verdict:
        """Judge one frame's content against a limit. Its own sample has the last word."""
        answer = estimate.answer
        judged = [Judged(limit, LimitState.NONE)]
        if isinstance(answer, AmountAnswer):
            judged = [verdicts.judge_value(limit, answer.value, answer.interval)]
        distrust = None
        if verdicts.rests_on_model(judged):
            distrust = self._trust.distrust_of(estimate)
        if distrust:
            judged = verdicts.without_trust(judged)

        at = estimate.captured_at
        own = Sample.objects.filter(links__frame=estimate.frame_id)
        own = own.exclude(purpose=Sample.Purpose.CHECK_STANDARD)
        placed = [PlacedSample(sample.pk, sample.code, at, at) for sample in own]
        samples = with_results(self._stream, self._quantity, placed)
        verdict = _verdict_on_limits(settled(judged, samples, last_photo_at=at), distrust)
        return self._with_failures(verdict, samples, [limit], largest_mm=None)

    def _samples_during(
        self, product: ProductVersion, start: datetime, end: datetime
    ) -> list[LabSample]:
        """List a batch's own samples, the oldest first."""
        placed = samples_during(self._stream, self._quantity, start, end)
        samples = with_results(self._stream, self._quantity, placed)
        # A wrong photo may bear a wrong code. So its sample passes no batch, but can fail one.
        presumed = samples_of_frames_set_aside(self._stream, start, end)
        for sample in with_results(self._stream, self._quantity, presumed):
            if failed_limits(sample, product.limits, product.largest_mm):
                samples.append(sample)
        return sorted(samples, key=lambda sample: sample.placed.at)

    def _last_photo_at(self, end: datetime) -> datetime | None:
        """Find the time of a batch's last usable photo. A belt's frames are not of one material."""
        if self._stream.is_belt:
            return None
        usable = of_record(self._stream, self._quantity.name).filter(refused=False)
        newest_first = usable.filter(captured_at__lt=end).order_by("-captured_at")
        return newest_first.values_list("captured_at", flat=True).first()

    def _with_failures(
        self,
        verdict: Verdict,
        samples: Sequence[LabSample],
        limits: Sequence[Limit],
        largest_mm: float | None,
    ) -> Verdict:
        """Add each sample that failed, and the latest that has passed since."""
        failed = []
        passed_since = ""
        for sample in samples:
            missed = failed_limits(sample, limits, largest_mm)
            if missed:
                failed.append(self._as_failed(sample, missed))
                passed_since = ""
            elif failed and limits and all(sample.meets(limit) for limit in limits):
                passed_since = sample.placed.code
        return replace(verdict, failed=tuple(failed), passed_since=passed_since)

    def _as_failed(self, sample: LabSample, missed: Sequence[Limit]) -> FailedSample:
        content_pct = None
        found_pct = sample.found_pct(missed[0])
        if missed[0].sieve_mm is None and found_pct and found_pct[0] == found_pct[1]:
            content_pct = round(found_pct[0], max(missed[0].decimals, 1))
        return FailedSample(
            code=sample.placed.code,
            day=sample.placed.at.astimezone(self._stream.plant.zone).date(),
            sieves_mm=tuple(limit.sieve_mm for limit in missed if limit.sieve_mm),
            content_pct=content_pct,
            is_archived=sample.is_archived,
        )


def _verdict_on_limits(judged: Sequence[Judged], distrust: Trust | None) -> Verdict:
    state = verdicts.state_of(judged)
    if state == LimitState.UNTRUSTED:
        return Verdict(state=state, distrust=distrust)
    if state in (LimitState.OUT, LimitState.CLOSE):
        deciding = [each.limit for each in judged if each.state == state]
        sieves_mm = tuple(limit.sieve_mm for limit in deciding if limit.sieve_mm)
        return Verdict(state=state, sieves_mm=sieves_mm)
    if state != LimitState.IN:
        return Verdict(state=state)
    codes = dict.fromkeys(each.by_sample for each in judged if each.by_sample)
    return Verdict(
        state=state,
        is_partial=any(each.state == LimitState.UNSEEN for each in judged),
        settled_by=tuple(codes),
    )


def rule_on(batch: Batch, summary: PeriodSummary) -> Ruling:
    """Judge one whole batch, which has a product."""
    assert batch.product
    return Judge(batch.stream, batch.product.product.quantity).rule_on(batch, summary)


def verdict_on_frame(estimate: Estimate, limit: Limit) -> Verdict:
    """Judge one frame's content. Act on the verdict's `outcome`; `verdict_in_words` says why."""
    return Judge(estimate.stream, estimate.quantity).verdict_on_frame(estimate, limit)
