"""Holding today's answers against the release's. Keys and rows that are new are no difference."""

from math import inf, isclose
from typing import NamedTuple


class Tolerance(NamedTuple):
    relative: float = 0
    absolute: float = 0


ROUNDING = Tolerance(relative=1e-9)
MISSING = "<missing>"

STORED = {}
OUTLINED = {
    **dict.fromkeys(("value", "interval", "estimate", "oversize_pct"), Tolerance(absolute=3)),
    **dict.fromkeys(("d10_mm", "d50_mm", "d80_mm", "d90_mm"), Tolerance(relative=0.06)),
    **dict.fromkeys(("size_mm", "uniformity", "x50_mm"), Tolerance(relative=0.06)),
    # A curve's least change can move these a long way.
    **dict.fromkeys(("max_mm", "undulation", "rmse_pct"), Tolerance(absolute=inf)),
    "particles": Tolerance(relative=0.02),
}
"""The tolerances, by key, for what the outline network computes anew.

The release's answers are in float32. In bfloat16, a sieve of these photos moves by up to 2.1
points, a size by 4 % and the count by 0.7 %. The fine-tuned and the shipped network's counts
lie over 4 % apart.
"""
ADDED_UP_ANEW = {
    "tonnes_interval": Tolerance(relative=0.15),
    **dict.fromkeys(("covered_s", "coverage_pct"), Tolerance(absolute=100)),
}
"""For a period that is not stored. Today the interval of its tonnes uses Student's t, the frames at
its edges stand for their waits by another rule, and a cabinet's photo stands for no time.
"""
COMPUTED = dict.fromkeys(("value", "interval"), Tolerance(relative=1e-4))


def tolerances_for(kind):
    return OUTLINED if kind == "psd" else COMPUTED


def differences(now, then, tolerances=STORED, where="", key=None):
    """List a line for each thing that the release said, and that is now missing or otherwise.

    `where` is the path so far, and `key` the innermost dict key, which chooses the tolerance.
    """
    lines = []
    if isinstance(then, dict) and isinstance(now, dict):
        for name, old in then.items():
            lines += differences(now.get(name, MISSING), old, tolerances, f"{where}/{name}", name)
    elif _are_rows(then) and _are_rows(now):
        rows = {row["id"]: row for row in now}
        for old in then:
            new = rows.get(old["id"], MISSING)
            lines += differences(new, old, tolerances, f"{where}/id={old['id']}", key)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, old in enumerate(then):
            lines += differences(now[index], old, tolerances, f"{where}/{index}", key)
    elif not _is_same(now, then, tolerances.get(key, ROUNDING)):
        lines.append(f"{where}: {now!r}, but was {then!r}")
    return lines


def _are_rows(items):
    if not isinstance(items, list) or not items:
        return False
    return all(isinstance(item, dict) and "id" in item for item in items)


def _is_same(now, then, tolerance):
    if type(now) in (int, float) and type(then) in (int, float):
        return isclose(now, then, rel_tol=tolerance.relative, abs_tol=tolerance.absolute)
    return now == then
