"""Each stated confidence holds, also with the fewest samples for which it is stated."""

import numpy as np
import pytest

from beltlab.lab.repeatability import pooled
from beltlab.quality.agreement import sentence_of
from beltlab.quality.findings import AgreementGist
from estimators.psd.model import _half_widths
from estimators.validation.agreement import agreement
from estimators.validation.intervals import MIN_SAMPLES, Spread
from estimators.validation.paired_errors import (
    LEAST_EVIDENCE,
    MOST_COMPARED,
    ChallengerVerdict,
    SampleErrors,
    compare_errors,
)

TRIALS = 2000
NEW_SAMPLES = 50
"""Each trial's promise is tried on this many."""


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("samples", [3, 5, 10, 128])
def test_limits_of_agreement_and_the_bias_hold_nineteen_times_in_twenty(rng, samples):
    bias = 1.5
    next_is_inside = []
    bias_is_inside = []
    for _ in range(TRIALS):
        lab = rng.uniform(20, 80, samples)
        figures = agreement(lab + rng.normal(bias, 2, samples), lab)
        low, high = figures.limits
        later = rng.normal(bias, 2, NEW_SAMPLES)
        next_is_inside.append((low <= later) & (later <= high))
        low, high = figures.bias_interval
        bias_is_inside.append(low <= bias <= high)
    assert np.mean(next_is_inside) == pytest.approx(0.95, abs=0.01)
    assert np.mean(bias_is_inside) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("tests_by_sample", [[2], [3], [2, 2, 2], [2] * 10])
def test_two_lab_tests_stay_within_the_repeatability_nineteen_times_in_twenty(rng, tests_by_sample):
    inside = []
    for _ in range(TRIALS):
        groups = [rng.normal(60, 0.5, tests).tolist() for tests in tests_by_sample]
        first, second = rng.normal(60, 0.5, (2, NEW_SAMPLES))
        inside.append(np.abs(first - second) <= pooled("Lab", "copper", groups).limit)
    assert np.mean(inside) == pytest.approx(0.95, abs=0.012)


def test_a_sentence_never_rounds_its_promise_down():
    gist = AgreementGist(count=9, bias=0, within=0.14, unit="g")
    assert "seldom more than 0.2 g off" in sentence_of(gist)
    assert "more than 0.1 points" in pooled("Lab", "copper", [[58.1, 58.1]]).sentence


@pytest.mark.parametrize("growth", [0, 0.5, 1])
def test_an_interval_from_ten_samples_holds_nine_times_in_ten(rng, growth):
    inside = []
    for _ in range(TRIALS):
        estimates = rng.uniform(5, 50, MIN_SAMPLES + NEW_SAMPLES)
        errors = 0.1 * estimates**growth * rng.standard_normal(len(estimates))
        truths = estimates - errors
        spread = Spread.fit(estimates[NEW_SAMPLES:], truths[NEW_SAMPLES:], may_grow=True)
        half_widths = [spread.half_width(estimate) for estimate in estimates[:NEW_SAMPLES]]
        inside.append(np.abs(errors[:NEW_SAMPLES]) <= half_widths)
    assert 0.895 < np.mean(inside) < 0.93


@pytest.mark.parametrize("shared", [0, 0.5, 0.95])
@pytest.mark.parametrize(("batches", "samples_a_batch"), [(4, 3), (4, 10), (10, 3)])
def test_an_interval_holds_for_a_new_batch_though_each_shares_its_error(
    rng, batches, samples_a_batch, shared
):
    groups = [f"batch {batch}" for batch in range(batches) for _ in range(samples_a_batch)]
    estimates = np.full(len(groups), 60.0)
    inside = []
    for _ in range(TRIALS // 4):
        of_batch = np.sqrt(shared) * rng.standard_normal((batches, 1))
        own = np.sqrt(1 - shared) * rng.standard_normal((batches, samples_a_batch))
        spread = Spread.fit(estimates, estimates + (of_batch + own).ravel(), False, groups)
        inside.append(np.abs(rng.standard_normal(NEW_SAMPLES)) <= spread.half_width(60))
    assert 0.89 < np.mean(inside) < 0.96


@pytest.mark.parametrize("shared", [0, 0.7, 0.99])
def test_a_curves_interval_from_ten_samples_holds_nine_times_in_ten(rng, shared):
    rows = MIN_SAMPLES + NEW_SAMPLES
    inside = []
    for _ in range(TRIALS // 4):
        of_sample = np.sqrt(shared) * rng.standard_normal((rows, 1))
        errors = of_sample + np.sqrt(1 - shared) * rng.standard_normal((rows, 6))
        inside.append(np.abs(errors[MIN_SAMPLES:]) <= _half_widths(errors[:MIN_SAMPLES]))
    assert 0.9 < np.mean(inside) < 0.95


def verdicts_in_shadow(rng, challengers_deviation):
    """Give the verdicts after each sample, against a live model whose errors have deviation 1."""
    deviations = [1, challengers_deviation]
    errors = np.abs(rng.normal(0, deviations, (MOST_COMPARED, 2))).tolist()
    samples = [SampleErrors("S", live, challenger) for live, challenger in errors]
    counts = range(LEAST_EVIDENCE, MOST_COMPARED + 1)
    return {compare_errors(samples[:count], is_repeated=True).verdict for count in counts}


def test_an_equal_challenger_seldom_wins_or_loses_however_often_it_is_looked_at(rng):
    stayed_even = [verdicts_in_shadow(rng, 1) == {ChallengerVerdict.EVEN} for _ in range(800)]
    assert 0.94 < np.mean(stayed_even) < 0.98


def test_a_challenger_with_half_the_error_still_wins(rng):
    has_won = [ChallengerVerdict.WINS in verdicts_in_shadow(rng, 0.5) for _ in range(100)]
    assert np.mean(has_won) > 0.9
