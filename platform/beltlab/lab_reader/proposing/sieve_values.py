"""Guessing what a sieve table's numbers are, by their heading and by how they run."""

from contextlib import suppress

from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.words import Meaning
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.proposing.drafts import Draft
from beltlab.lab_reader.proposing.size_series import rough_sizes
from beltlab.lab_reader.sense import GRAMS_IN
from estimators.files.decimals import read_ungrouped

Sieving = list[tuple[str, str]]
"""One test's sizes and values, as they are written."""


def stated_role(said: Meaning) -> Role:
    """Give the role that a heading states, or else `SIEVE_VALUE`."""
    if said.topic in ("passing", "gross", "tare"):
        return Role(said.topic)
    is_mass = said.unit in GRAMS_IN
    if said.topic != "retained" or not (is_mass or said.unit == "pct"):
        return Role.SIEVE_VALUE
    if said.is_cumulative:
        return Role.CUMULATIVE if is_mass else Role.CUMULATIVE_PCT
    return Role.RETAINED if is_mass else Role.RETAINED_PCT


class Shape:
    """What is true of most of a table's tests, so that one mistyped cell decides nothing."""

    def __init__(self, sievings: list[Sieving], size_unit: str) -> None:
        series = [_from_finest(sieving, size_unit) for sieving in sievings]
        series = [points for points in series if points]
        self._amounts = [[amount for _size, amount in points] for points in series]
        sieved = [[amount for size, amount in points if size] for points in series]
        texts = [text for sieving in sievings for _size, text in sieving]
        labels = [size_label(size) for sieving in sievings[:1] for size, _text in sieving]
        self.has_percent_signs = any(text.endswith("%") for text in texts)
        self.has_mass_units = any(text.endswith("g") for text in texts)
        self.are_classes = any(label and len(label.numbers) == 2 for label in labels)
        # Several of "< 2 mm" head what passes. A single one is the pan, and in phi it is a minus.
        below = sum(bool(label and label.is_below) for label in labels)
        self.are_limits = size_unit != "phi" and below > max(len(labels) / 2, 1)
        ends = [(sieving[0][1], sieving[-1][1]) for sieving in sievings if len(sieving) > 30]
        self.lacks_first_value = bool(ends) and all(last and not first for first, last in ends)
        """An instrument lists one more edge than it has classes."""
        self.has_pan = _most([not points[0][0] for points in series])
        self.top = round(max(map(max, self._amounts), default=0), 6)
        self.rises = _most([each == sorted(each) and each[0] < each[-1] for each in self._amounts])
        self.falls = _most([each == sorted(each)[::-1] and len(each) > 2 for each in sieved])
        self.is_a_series = _most([len(each) > 2 for each in self._amounts])
        self.is_ample = len(series) > 1 and sum(map(len, sieved)) >= 10

    def adds_up_to(self, whole: float) -> bool:
        return _most([abs(sum(each) / whole - 1) <= 0.015 for each in self._amounts])

    def exceeds(self, total: float) -> bool:
        return _most([sum(each) > total for each in self._amounts])


def _most(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def _from_finest(sieving: Sieving, size_unit: str) -> list[tuple[float, float]]:
    """Give pairs of a number that grows with the size, 0 for the pan, and the value."""
    sieving = [(size, text) for size, text in sieving if size_label(size)]
    labels = [label for label in (size_label(size) for size, _text in sieving) if label]
    has_limits = sum(label.is_below for label in labels) > 1
    points = []
    for label, size, (written, text) in zip(labels, rough_sizes(labels), sieving, strict=True):
        unit = label.unit or size_unit
        if unit == "phi" and not label.is_pan:
            size = 2 ** (size if "-" in written else -size) if size < 100 else 0
        elif label.is_below and not has_limits:
            size = 0
        elif size and unit in ("mesh", "tyler") and "/" not in written:
            size = 15 / size
        elif unit == "in" or "/" in written:
            size *= 25
        elif unit == "um":
            size /= 1000
        with suppress(ValueError):
            points.append((size, read_ungrouped(text.rstrip(" %gk"))))
    return sorted(points)


def settle_values(draft: Draft, said: Meaning, shape: Shape) -> Role:
    """Give the values' role. If their heading leaves it open, assume what is evident, if any."""
    titles = [title for title in draft.titles if title.topic in ("passing", "retained")]
    if len(titles) == 1 and said.topic not in ("passing", "retained"):
        title = titles[0]
        said = Meaning(title.topic, said.unit or title.unit, is_cumulative=title.is_cumulative)
    is_mass = said.unit in GRAMS_IN or shape.has_mass_units
    is_mass = is_mass or (said.topic == "mass" and said.unit != "pct")
    role = stated_role(said)
    if role == Role.SIEVE_VALUE and shape.are_limits and not shape.are_classes:
        role = Role.PASSING

    is_curve_to_one = shape.top == 1 and shape.is_a_series and (role == Role.PASSING or shape.rises)
    if not is_mass and (is_curve_to_one or (role != Role.PASSING and shape.adds_up_to(1))):
        draft.set(fractions=True)
        draft.doubt("The values are read as fractions: 1 is 100 %.")
    if role == Role.RETAINED_PCT and shape.falls and shape.exceeds(105):
        draft.doubt("The shares add up to far over 100 %, so they are read as cumulative.")
        return Role.CUMULATIVE_PCT
    if role == Role.SIEVE_VALUE:
        evident = _evident_role(said, shape, is_mass)
        if evident:
            draft.assume("values", evident, "The file does not say what its numbers are.")
    return role


def _evident_role(said: Meaning, shape: Shape, is_mass: bool) -> Role | None:
    is_whole = not is_mass and (shape.adds_up_to(100) or shape.adds_up_to(1))
    is_share = said.unit == "pct" or shape.has_percent_signs or is_whole
    may_be_share = not is_mass and shape.top <= 100.5
    if shape.rises and said.topic != "retained" and may_be_share:
        ends_there = shape.top in (1, 100) or said.is_cumulative
        if ends_there or (not is_whole and (is_share or shape.is_ample)):
            return Role.PASSING
    if said.is_cumulative:
        if shape.rises:
            return None
        is_share = is_share or (may_be_share and shape.top == 100)
        return Role.CUMULATIVE_PCT if is_share else Role.CUMULATIVE
    if shape.falls and may_be_share and shape.top == 100 and shape.exceeds(105):
        return Role.CUMULATIVE_PCT
    if is_share and shape.exceeds(105):
        return None
    is_retained = said.topic == "retained" and shape.exceeds(101)
    if is_whole and shape.lacks_first_value:
        return Role.UPPER_EDGE
    if shape.has_pan or shape.are_classes or is_whole or is_retained:
        return Role.RETAINED_PCT if is_share else Role.RETAINED
    return None
