"""Rounding for reports."""


def to_digits(value: float, count: int) -> float:
    """Round to that many significant digits."""
    return float(f"{value:.{count}g}")
