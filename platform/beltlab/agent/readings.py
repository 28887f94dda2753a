"""The latest values as a control room wants them: flat numbers, each with a quality."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from beltlab.agent.state import State
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import COARSER_SIEVES_MM, is_default_series

LINK_DOWN_AFTER_S = 15.0
CURVE_FIGURES = (
    *("d10_mm", "d50_mm", "d80_mm", "d90_mm", "oversize_pct", "largest_mm"),
    *("loaded_pct", "outlined_pct", "fines_pct", "unexplained_pct"),
)


@dataclass(frozen=True)
class PublishedValue:
    quality: str
    """good, uncertain (not calibrated, or the camera is frozen), bad (refused) or stale."""
    captured_at: datetime
    numbers: dict[str, float | None]


def readings_of(state: State) -> dict[str, PublishedValue]:
    """Give a reading for each quantity, and one more under `lump` for a stream of stones."""
    found = {}
    for quantity, latest in state.values.items():
        if quantity not in QUANTITIES:
            continue  # The server is newer than this agent.
        captured_at = datetime.fromisoformat(latest["captured_at"])
        is_stale = _is_cut_off(state) or _is_old(state, captured_at)
        quality = "stale" if is_stale else latest["quality"]
        found[quantity] = PublishedValue(quality, captured_at, _numbers(quantity, latest))
        if "lump" in latest:
            found["lump"] = _lump_reading(state, latest["lump"])
    return found


def _is_cut_off(state: State) -> bool:
    if state.heard_at is None:
        return True
    return time.monotonic() - state.heard_at > min(LINK_DOWN_AFTER_S, state.camera.stale_after_s)


def _is_old(state: State, captured_at: datetime) -> bool:
    age_s = (datetime.now(UTC) - captured_at).total_seconds() + (state.clock_offset_s or 0)
    return age_s > state.camera.stale_after_s


def _lump_reading(state: State, signal: dict[str, Any]) -> PublishedValue:
    """Read the lump signal. It has its own quality, since it needs no calibration."""
    captured_at = datetime.fromisoformat(signal["captured_at"])
    is_held = signal["size_mm"] is not None
    quality = signal["quality"]
    # The server holds a lump for a while, during which its frame may well grow old.
    if _is_cut_off(state) or (_is_old(state, captured_at) and not is_held):
        quality = "stale"
    numbers = {
        # Without a largest size nobody is looking, which must not read as "no lump".
        "lump": None if signal["limit_mm"] is None else int(is_held),
        "lump_mm": signal["size_mm"],
        "lump_limit_mm": signal["limit_mm"],
        "lump_count": signal["count"],
    }
    return PublishedValue(quality, captured_at, numbers)


def _passing(latest: dict[str, Any]) -> dict[str, float | None]:
    """Name each sieve's value. Sieves that come and go with large stones are always there."""
    if not latest.get("value"):
        return {}
    sieves_mm = tuple(latest["sieves_mm"])
    passing = dict(zip(sieves_mm, latest["value"], strict=True))
    if is_default_series(sieves_mm) and latest["value"][-1] == 100:
        for size in COARSER_SIEVES_MM:
            passing.setdefault(size, 100.0)
    return {f"passing_{size:g}": value for size, value in passing.items()}


def _numbers(quantity: str, latest: dict[str, Any]) -> dict[str, float | None]:
    value = latest.get("value")
    if QUANTITIES[quantity].is_curve:
        return {name: latest.get(name) for name in CURVE_FIGURES} | _passing(latest)
    name = QUANTITIES[quantity].column
    low, high = latest.get("interval") or (None, None)
    flow = {"kg_per_h": latest.get("kg_per_h")} if QUANTITIES[quantity].is_mass else {}
    return {name: value, f"{name}_low": low, f"{name}_high": high, **flow}
