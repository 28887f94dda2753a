from types import SimpleNamespace

import pytest

from beltlab.products.limits import Limit
from beltlab.reports.figures import d50_figure, figure


@pytest.mark.parametrize(
    ("value", "interval", "written"),
    [
        (26.77, (24.1, 29.2), "27 ± 3 mm"),
        (95.23, (94.8, 95.7), "95.2 ± 0.5 mm"),
        (412.6, (388, 437), "410 ± 30 mm"),
        (26.77, None, "27 mm"),
        (0, (0, 0), "0 mm"),
        (12.345678, (12.345677, 12.345679), "12.35 ± 0.01 mm"),
    ],
)
def test_a_figure_has_the_digits_that_its_interval_supports(value, interval, written):
    assert str(figure(value, interval, "mm")) == written


@pytest.mark.parametrize(
    ("value", "written"),
    [(95.7, "95.7 ± 1.5 %"), (96.3, "96 ± 2 %"), (97.3, "97.3 ± 1.5 %"), (90.3, "90 ± 2 %")],
)
def test_a_figure_never_seems_to_be_on_the_wrong_side_of_a_limit(value, written):
    interval = (value - 1.5, value + 1.5)
    assert str(figure(value, interval, "%", Limit(None, 96, 97))) == written


def curve_with(interval, value=(20, 50, 80), d50_mm=20.0):
    sieves_mm = [10, 20, 40]
    return SimpleNamespace(
        sieves_mm=sieves_mm,
        value=value,
        interval=interval,
        d10_mm=None,
        d50_mm=d50_mm,
        d80_mm=None,
        d90_mm=None,
    )


@pytest.mark.parametrize(
    ("curve", "written"),
    [
        # The lower edge passes 50 % a fifth of the way to 40 mm: at 20 * 2**0.2 = 22.97 mm.
        (curve_with([(14, 26), (44, 56), (74, 86)]), "20 ± 3 mm"),
        (curve_with(None, d50_mm=26.77), "27 mm"),
        (curve_with([(0, 55), (44, 56), (74, 86)]), "20 mm"),
        (curve_with(None, value=(60, 70, 80), d50_mm=None), "< 10 mm"),
        (curve_with(None, value=None, d50_mm=None), "\N{EN DASH}"),
    ],
)
def test_d50_is_as_unsure_as_the_curves_interval(curve, written):
    assert str(d50_figure(curve)) == written
