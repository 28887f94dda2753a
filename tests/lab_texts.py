"""Small lab files, written on one line with | for each line break."""

from beltlab.lab_reader.files import read_lab_file


def sheet_of(data, answers=None):
    return read_lab_file(data, answers).sheet


def read(text, **answers):
    return sheet_of(text.replace("|", "\n").encode(), answers)


def value_of(reading):
    """Give a curve as percent passing by sieve, a limit as text, and else the one number."""
    if reading.curve:
        return dict(zip(reading.curve.sieves_mm, reading.curve.passing_pct, strict=True))
    if reading.mass_g is not None:
        return reading.mass_g
    if "Cu" in reading.elements_pct:
        return reading.elements_pct["Cu"]
    return f"<{reading.below_pct['Cu']}"


def values_in(sheet):
    """Give each sample's value. The sheet must have no problem, and no sample twice."""
    assert sheet.problems == []
    by_sample = {reading.sample: value_of(reading) for reading in sheet.results}
    assert len(by_sample) == len(sheet.results)
    return by_sample


def values(text, **answers):
    return values_in(read(text, **answers))
