import pytest

from beltlab.reports.figures import figure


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
