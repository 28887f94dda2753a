"""A typed number is read in either notation, and asked about where that is in doubt."""

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from frontend.forms.fields import DecimalField, WholeNumberField


@pytest.mark.parametrize("field", [DecimalField(), WholeNumberField(max_value=36500)])
@pytest.mark.parametrize("typed", ["1,000", "1.000"])
def test_a_mark_before_three_digits_is_asked_about(field, typed):
    with pytest.raises(ValidationError, match=r"Type 1000 or 1\."):
        field.clean(typed)


@pytest.mark.parametrize(
    ("typed", "number"),
    [("1,5", 1.5), ("0,125", 0.125), ("1.1250", 1.125), ("1 000", 1000), ("1,000.5", 1000.5)],
)
def test_any_other_number_is_read(typed, number):
    assert DecimalField().clean(typed) == number


def test_a_fields_largest_value_settles_the_doubt():
    assert DecimalField(max_value=100).clean("12,500") == 12.5


@given(st.integers(0, 10**9), st.integers(0, 9))
def test_a_stored_number_comes_back_without_a_question(digits, decimals):
    stored = digits / 10**decimals
    field = DecimalField()
    assert field.clean(field.prepare_value(stored)) == stored
