"""Reads verdicts in format 1, which Beltlab 0.1 stored."""

from datetime import UTC, datetime
from typing import Any

from beltlab.products.verdict_values import LabCheck, LimitState, Verdict


def read_verdict(fields: dict[str, Any]) -> Verdict:
    """Read a verdict whose `others`, if it is partial, are `[]` or like `[True, "3 Mar 2026"]`."""
    lab = None
    if fields.get("others"):
        met, day = fields["others"]
        midnight = datetime.strptime(day, "%d %b %Y").replace(tzinfo=UTC)
        lab = LabCheck(met=met, day=midnight.date())
    at = None
    if fields.get("at"):
        at = datetime.fromisoformat(fields["at"])
    return Verdict(
        state=LimitState(fields["state"]),
        sieves_mm=tuple(fields.get("sieves_mm", ())),
        is_partial="others" in fields,
        lab=lab,
        at=at,
    )
