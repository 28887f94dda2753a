"""The latest values as a control room wants them: flat numbers, each with a quality."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from beltlab.agent.state import State

LINK_DOWN_AFTER_S = 15.0


@dataclass(frozen=True)
class Reading:
    quality: str
    """good, uncertain (not calibrated, or the camera is frozen), bad (refused) or stale."""
    captured_at: datetime
    numbers: dict[str, float | None]


def readings_of(state: State) -> dict[str, Reading]:
    """By quantity."""
    now, found = datetime.now(UTC), {}
    limit_s = state.camera.stale_after_s
    cut_off = state.heard_at is None or time.monotonic() - state.heard_at > min(
        LINK_DOWN_AFTER_S, limit_s
    )
    for quantity, latest in state.values.items():
        captured_at = datetime.fromisoformat(latest["captured_at"])
        age_s = (now - captured_at).total_seconds() + (state.clock_offset_s or 0)
        quality = "stale" if cut_off or age_s > limit_s else latest["quality"]
        found[quantity] = Reading(quality, captured_at, _numbers(quantity, latest))
    return found


def _numbers(quantity: str, latest: dict[str, Any]) -> dict[str, float | None]:
    value = latest.get("value")
    if quantity == "psd":
        sizes = {
            name: latest.get(name)
            for name in ("d10_mm", "d50_mm", "d80_mm", "d90_mm", "oversize_pct")
        }
        points = zip(latest.get("sieves_mm", ()), value or (), strict=False)
        return sizes | {f"passing_{size:g}": passing for size, passing in points}
    name = "mass_g" if quantity == "mass" else "copper_pct"
    low, high = latest.get("interval") or (None, None)
    flow = {"kg_per_h": latest.get("kg_per_h")} if quantity == "mass" else {}
    return {name: value, f"{name}_low": low, f"{name}_high": high, **flow}
