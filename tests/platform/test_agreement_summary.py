"""The agreement of many comparisons, sieve by sieve."""

from beltlab.quality.agreement import AgreementSummary
from beltlab.quality.models import Comparison


def test_labs_that_share_no_sieve_have_too_few_samples():
    rows = [Comparison(sieves_mm=[size], lab=[40], estimate=[41]) for size in (4, 4, 4.75, 4.75)]
    assert AgreementSummary.of("psd", rows).sentence == "Too few samples to judge: 2 of 3."


def test_each_sieve_has_its_own_figures_and_only_intervals_count_for_coverage():
    sieves_mm = [4, 8]
    rows = [
        Comparison(
            sieves_mm=sieves_mm, lab=[10, 40], estimate=[11, 45], interval=[[9, 13], [43, 47]]
        ),
        Comparison(sieves_mm=sieves_mm, lab=[12, 50], estimate=None),
        Comparison(sieves_mm=sieves_mm, lab=[14, 50], estimate=[15, 54]),
        Comparison(
            sieves_mm=sieves_mm, lab=[16, 60], estimate=[17, 66], interval=[[15, 19], [59, 70]]
        ),
    ]
    summary = AgreementSummary.of("psd", rows)
    assert summary.samples == 3
    assert summary.points.comparison_index.tolist() == [0, 0, 2, 2, 3, 3]
    assert [sieve.figures.bias for sieve in summary.sieves] == [1, 5]
    assert [sieve.coverage_pct for sieve in summary.sieves] == [100, 50]
    assert summary.worst.sieve_mm == 8
