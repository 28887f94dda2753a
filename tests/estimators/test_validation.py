"""Folds, intervals and agreement statistics."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.validation.agreement import agreement
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import Spread


@given(st.lists(st.integers(0, 20), min_size=1), st.integers(2, 10), st.integers(0, 5))
def test_a_group_stays_in_one_fold_and_no_fold_is_empty(groups, count, seed):
    folds = grouped_folds(groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


@pytest.mark.parametrize("growth", [0, 1])
def test_intervals_from_forty_samples_cover_what_they_promise(growth):
    rng = np.random.default_rng(0)
    inside = []
    for _ in range(1500):
        estimates = rng.uniform(5, 50, 60)
        truths = estimates + 0.1 * estimates**growth * rng.standard_normal(len(estimates))
        spread = Spread.fit(estimates[20:], truths[20:], may_grow=True)
        pairs = zip(estimates[:20], truths[:20], strict=True)
        inside += [
            abs(estimate - truth) <= spread.half_width(estimate) for estimate, truth in pairs
        ]
    assert 0.87 < np.mean(inside) < 0.93


def test_agreement_of_a_camera_that_reads_double():
    figures = agreement(np.array([2.0, 4, 6]), np.array([1.0, 2, 3]))
    assert figures.bias == 2
    assert figures.deviation == 1
    assert figures.nmae == 1
    assert figures.bias_interval == pytest.approx((2 - 2.4841, 2 + 2.4841), abs=1e-4)
    assert figures.deming == pytest.approx((2, 0))


def test_agreement_gives_the_check_values_for_handheld_zinc(data):
    with (data / "real/lab/pairs_handheld_vs_lab.csv").open() as file:
        rows = list(csv.DictReader(file))
    lab = {row["sample"]: float(row["Zn"]) for row in rows if row["method"] == "WD RFA"}
    handheld_rows = [row for row in rows if row["method"] != "WD RFA"]
    handheld_pct = np.array([float(row["Zn"]) for row in handheld_rows])
    lab_pct = np.array([lab[row["sample"]] for row in handheld_rows])
    figures = agreement(handheld_pct, lab_pct)
    assert figures.count == 128
    assert figures.bias == pytest.approx(-6.3236, abs=0.0001)
    assert figures.textbook_limits == pytest.approx((-28.869, 16.222), abs=1e-3)
    assert figures.rmse == pytest.approx(13.087, abs=1e-3)
    assert figures.deming == pytest.approx((0.9946, -5.834), abs=1e-3)
