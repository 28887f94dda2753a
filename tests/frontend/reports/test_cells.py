"""How a report writes its numbers, its times and its links."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from beltlab.products.limits import size_as_shown
from beltlab.reports import cells, links
from beltlab.reports.number_formats import tonnes


@given(st.floats(-1e7, 1e7))
def test_a_cells_text_and_its_value_are_the_same_number(value):
    cell = cells.amount(value)
    assert float(cell.text.replace(",", "").replace("\N{MINUS SIGN}", "-")) == cell.value
    assert np.isclose(cell.value, value, rtol=0.05, atol=0.005)


@given(st.floats(1, 1e6))
def test_tonnes_read_the_same_in_a_sentence_and_in_a_table(value):
    assert tonnes(value) == f"{cells.in_tonnes(value).text} t"
    assert np.isclose(cells.in_tonnes(value).value, value, rtol=0.005)


def test_the_hour_that_the_clocks_repeat_names_its_zone():
    first = datetime(2026, 10, 25, tzinfo=UTC)
    zone = ZoneInfo("Europe/Berlin")
    shown = [cells.moment(first + timedelta(hours=hours), zone).text for hours in range(3)]
    clocks = [text.removeprefix("25 Oct 2026, ") for text in shown]
    assert clocks == ["02:00 CEST", "02:00 CET", "03:00"]


@pytest.mark.parametrize(
    ("size_mm", "largest_mm", "shown_mm"),
    [(213, None, 210), (213, 63, 210), (63.4, 63, 63.4), (136, 137, 136)],
)
def test_a_size_has_two_digits_unless_they_would_mislead(size_mm, largest_mm, shown_mm):
    assert size_as_shown(size_mm, largest_mm) == shown_mm


@pytest.mark.parametrize("route", ["batch", "comparison", "frame", "model", "sample"])
def test_a_link_is_the_address_of_its_route(route):
    link_to = getattr(links, route)
    assert link_to(7) == reverse(route, args=[7])
    assert link_to(1234) == reverse(route, args=[1234])
