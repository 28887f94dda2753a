from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.errors import BadInput
from estimators.sieving.curve import Curve, mean_curve
from estimators.sieving.fits import rosin_rammler, swebrec

SIEVES = (0.5, 1, 2, 4, 5.6, 8, 11.2, 16, 22.4, 31.5, 45)


def curve_of(permilles):
    return Curve(SIEVES, tuple(permille / 10 for permille in sorted(permilles)))


curves = st.lists(st.integers(0, 1000), min_size=len(SIEVES), max_size=len(SIEVES)).map(curve_of)


def test_d50_is_interpolated_on_log_size():
    assert Curve((8, 11.2), (45, 51.5)).size_at(50) == pytest.approx(10.36, abs=0.005)


def test_there_is_no_d10_if_a_third_passes_the_finest_sieve():
    assert Curve((2, 4), (33, 100)).size_at(10) is None


def test_a_flat_step_gives_its_smallest_size():
    assert Curve((1, 2, 4, 8), (20, 50, 50, 100)).size_at(50) == 2


def test_nothing_is_made_up_beyond_the_sieves():
    open_ended = Curve((2, 4), (10, 90))
    closed = Curve((2, 4), (0, 100))
    assert np.isnan(open_ended.passing_at([1, 8])).all()
    assert closed.passing_at([1, 8]).tolist() == [0, 100]


@pytest.mark.parametrize(
    ("points", "message"),
    [([(2, 60), (4, 40)], "not retained"), ([(8, 104)], "104 %"), ([(2, 1), (2, 3)], "twice")],
)
def test_an_impossible_curve_says_why(points, message):
    with pytest.raises(BadInput, match=message):
        Curve.checked(points)


@given(curves, st.floats(0, 100))
def test_size_and_passing_undo_each_other(curve, passing):
    size_mm = curve.size_at(passing)
    if size_mm is None:
        assert not curve.passing_pct[0] <= passing <= curve.passing_pct[-1]
    else:
        within_sieves_mm = np.clip(size_mm, SIEVES[0], SIEVES[-1])
        assert curve.passing_at([within_sieves_mm])[0] == pytest.approx(passing, abs=1e-6)


@given(curves, curves)
def test_the_mean_of_repeat_tests_is_halfway(first, second):
    halfway = np.add(first.passing_pct, second.passing_pct) / 2
    assert mean_curve([first, second]).passing_pct == pytest.approx(halfway)


@given(st.floats(6, 30), st.floats(0.7, 2.5))
def test_rosin_rammler_parameters_are_recovered(size_mm, uniformity):
    passing = 100 * (1 - np.exp(-((np.array(SIEVES) / size_mm) ** uniformity)))
    fit = rosin_rammler(Curve(SIEVES, tuple(passing)))
    assert fit.size_mm == pytest.approx(size_mm)
    assert fit.uniformity == pytest.approx(uniformity)


@given(st.floats(5, 20), st.floats(50, 150), st.floats(1.5, 3.5))
def test_swebrec_parameters_are_recovered(x50_mm, max_mm, undulation):
    ratios = np.log(max_mm / np.array(SIEVES)) / np.log(max_mm / x50_mm)
    passing = 100 / (1 + ratios**undulation)
    fit = swebrec(Curve(SIEVES, tuple(passing)))
    assert fit.x50_mm == pytest.approx(x50_mm, rel=0.03)
    assert fit.max_mm == pytest.approx(max_mm, rel=0.03)
    assert fit.undulation == pytest.approx(undulation, rel=0.03)


@given(curves)
def test_any_curve_gives_finite_fits_or_none(curve):
    for fit in (rosin_rammler(curve), swebrec(curve)):
        if fit is not None:
            assert np.isfinite(astuple(fit)).all()
