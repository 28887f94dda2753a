"""Holding today's answers against the release's. Keys and rows that are new are no difference."""

from math import inf, isclose

STORED = {}
OUTLINED = {
    **dict.fromkeys(("value", "interval", "estimate", "oversize_pct"), (0, 3)),
    **dict.fromkeys(("d10_mm", "d50_mm", "d80_mm", "d90_mm"), (0.06, 0)),
    **dict.fromkeys(("size_mm", "uniformity", "x50_mm"), (0.06, 0)),
    # A curve's least change can move these a long way.
    **dict.fromkeys(("max_mm", "undulation", "rmse_pct"), (0, inf)),
    "particles": (0.02, 0),
}
"""Relative and absolute tolerances, by key, for what the outline network computes anew.

The release's answers are in float32. In bfloat16, a sieve of these photos moves by up to 2.1
points, a size by 4 % and the count by 0.7 %. The fine-tuned and the shipped network's counts
lie over 4 % apart.
"""
COMPUTED = dict.fromkeys(("value", "interval"), (1e-4, 0))


def tolerances_for(kind):
    return OUTLINED if kind == "psd" else COMPUTED


def differences(now, then, tolerances=STORED, where="", key=None):
    """A line for each thing that the release said, and that is now missing or otherwise."""
    if isinstance(then, dict) and isinstance(now, dict):
        parts = [(name, name, now.get(name, "<missing>"), old) for name, old in then.items()]
    elif _are_rows(then) and _are_rows(now):
        rows = {row["id"]: row for row in now}
        parts = [(f"id={old['id']}", key, rows.get(old["id"], "<missing>"), old) for old in then]
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        parts = [(n, key, *pair) for n, pair in enumerate(zip(now, then, strict=True))]
    else:
        is_same = _is_same(now, then, *tolerances.get(key, (1e-9, 0)))
        return [] if is_same else [f"{where}: {now!r}, but was {then!r}"]
    return [
        line
        for step, name, new, old in parts
        for line in differences(new, old, tolerances, f"{where}/{step}", name)
    ]


def _are_rows(items):
    return (
        isinstance(items, list) and items and all(isinstance(i, dict) and "id" in i for i in items)
    )


def _is_same(now, then, relative, absolute):
    if {type(now), type(then)} <= {int, float}:
        return isclose(now, then, rel_tol=relative, abs_tol=absolute)
    return now == then
