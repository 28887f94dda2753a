import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.learning.regression import lssvr, rbf, ridge, splits
from estimators.validation.agreement import agreement
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import Spread


@given(st.lists(st.integers(0, 20), min_size=1), st.integers(2, 10), st.integers(0, 5))
def test_a_group_stays_in_one_fold_and_no_fold_is_empty(groups, count, seed):
    folds = grouped_folds(groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


@pytest.mark.parametrize("growth", [0, 1])
@pytest.mark.parametrize("samples", [10, 40])
def test_intervals_cover_what_they_promise(samples, growth):
    rng, inside = np.random.default_rng(0), []
    for _ in range(300):
        estimates = rng.uniform(5, 50, samples + 20)
        truths = estimates + 0.1 * estimates**growth * rng.standard_normal(len(estimates))
        spread = Spread.fit(estimates[20:], truths[20:], may_grow=True)
        pairs = zip(estimates[:20], truths[:20], strict=True)
        inside += [abs(e - t) <= spread.half_width(e) for e, t in pairs]
    assert 0.87 < np.mean(inside) < 0.93


def test_agreement_of_a_camera_that_reads_double():
    figures = agreement(np.array([2.0, 4, 6]), np.array([1.0, 2, 3]))
    assert (figures.bias, figures.deviation, figures.nmae) == (2, 1, 1)
    assert figures.bias_interval == pytest.approx((2 - 2.4841, 2 + 2.4841), abs=1e-4)
    assert figures.deming == pytest.approx((2, 0))


def test_agreement_gives_the_check_values_for_handheld_zinc(data):
    with (data / "real/lab/pairs_handheld_vs_lab.csv").open() as file:
        rows = list(csv.DictReader(file))
    lab = {row["sample"]: float(row["Zn"]) for row in rows if row["method"] == "WD RFA"}
    pairs = [(float(r["Zn"]), lab[r["sample"]]) for r in rows if r["method"] != "WD RFA"]
    figures = agreement(*np.transpose(pairs))
    assert (figures.count, figures.bias) == (128, pytest.approx(-6.3236, abs=1e-4))
    assert figures.limits == pytest.approx((-28.869, 16.222), abs=1e-3)
    assert figures.rmse == pytest.approx(13.087, abs=1e-3)
    assert figures.deming == pytest.approx((0.9946, -5.834), abs=1e-3)


def test_lssvr_solves_suykens_system_and_its_shortcut_equals_refitting():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 1))
    y = np.sin(2 * x[:, 0]) + 0.3 * rng.normal(size=20)
    folds = grouped_folds([0, 0, 0, 1, 1, *range(2, 17)], 20)
    kernel, held_out = lssvr(x, y, folds, (0.5,))
    c = kernel.weights[0] / (y[0] - kernel.predict(x)[0])
    gram = rbf(kernel.centres, kernel.centres, 0.5)
    for learn, score in splits(folds):
        ones = np.ones((len(learn), 1))
        system = np.block(
            [[0, ones.T], [ones, gram[np.ix_(learn, learn)] + np.eye(len(learn)) / c]]
        )
        offset, *weights = np.linalg.solve(system, [0, *y[learn]])
        assert gram[np.ix_(score, learn)] @ weights + offset == pytest.approx(held_out[score])


def test_ridge_recovers_a_plane_and_does_not_fit_noise():
    rng = np.random.default_rng(0)
    x, folds = rng.normal(size=(40, 30)), grouped_folds(range(40))
    assert ridge(x[:, :2], x[:, :2] @ [2, -1] + 5, folds)[0].predict(
        np.ones((1, 2))
    ) == pytest.approx(6, 1e-3)
    assert ridge(x, rng.normal(size=40), folds)[0].predict(x).std() < 0.5
