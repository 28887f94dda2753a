"""The latest values as a control room wants them: flat numbers, each with a quality."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from beltlab.agent.state import SharedState
from beltlab.agent_messages import LatestAmount, LatestCurve, LumpSignal, SignalQuality
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.sieving.curve import COARSER_SIEVES_MM, is_default_series

LINK_DOWN_AFTER_S = 15.0

NamedNumbers = dict[str, float | None]
"""By their names in the control room. None is no data."""


@dataclass(frozen=True)
class PublishedValue:
    quality: SignalQuality
    captured_at: datetime
    numbers: NamedNumbers


def readings_of(state: SharedState) -> dict[str, PublishedValue]:
    """Give a reading for each quantity, and one more under `lump` for a stream of stones."""
    if state.last_answer is None:
        return {}
    readings = {}
    for name, latest in state.last_answer.latest_values().items():
        quality = latest.quality
        if _is_cut_off(state) or _is_old(state, latest.captured_at):
            quality = SignalQuality.STALE
        if isinstance(latest, LatestCurve):
            readings[name] = PublishedValue(quality, latest.captured_at, _curve_numbers(latest))
            if latest.lump:
                readings["lump"] = _lump_reading(state, latest.lump)
        else:
            numbers = _amount_numbers(QUANTITIES[name], latest)
            readings[name] = PublishedValue(quality, latest.captured_at, numbers)
    return readings


def age_s(state: SharedState, captured_at: datetime) -> float:
    return (datetime.now(UTC) - captured_at).total_seconds() + (state.clock_offset_s or 0)


def _is_cut_off(state: SharedState) -> bool:
    if state.heard_at is None:
        return True
    return time.monotonic() - state.heard_at > min(LINK_DOWN_AFTER_S, state.camera.stale_after_s)


def _is_old(state: SharedState, captured_at: datetime) -> bool:
    return age_s(state, captured_at) > state.camera.stale_after_s


def _lump_reading(state: SharedState, signal: LumpSignal) -> PublishedValue:
    """Read the lump signal. It has its own quality, since it needs no calibration."""
    is_held = signal.size_mm is not None
    quality = signal.quality
    # The server holds a lump for a while, during which its frame may well grow old.
    if _is_cut_off(state) or (_is_old(state, signal.captured_at) and not is_held):
        quality = SignalQuality.STALE
    numbers = {
        # Without a largest size nobody is looking, which must not read as "no lump".
        "lump": None if signal.limit_mm is None else int(is_held),
        "lump_mm": signal.size_mm,
        "lump_limit_mm": signal.limit_mm,
        "lump_count": signal.count,
    }
    return PublishedValue(quality, signal.captured_at, numbers)


def _amount_numbers(quantity: Quantity, latest: LatestAmount) -> NamedNumbers:
    low, high = latest.interval or (None, None)
    numbers = {
        quantity.column: latest.value,
        f"{quantity.column}_low": low,
        f"{quantity.column}_high": high,
    }
    if quantity.is_mass:
        numbers["kg_per_h"] = latest.kg_per_h
    return numbers


def _curve_numbers(latest: LatestCurve) -> NamedNumbers:
    figures = {
        "d10_mm": latest.d10_mm,
        "d50_mm": latest.d50_mm,
        "d80_mm": latest.d80_mm,
        "d90_mm": latest.d90_mm,
        "oversize_pct": latest.oversize_pct,
        "largest_mm": latest.largest_mm,
        "loaded_pct": latest.loaded_pct,
        "outlined_pct": latest.outlined_pct,
        "fines_pct": latest.fines_pct,
        "unexplained_pct": latest.unexplained_pct,
        "t_per_h": latest.t_per_h,
    }
    return figures | _passing_numbers(latest)


def _passing_numbers(latest: LatestCurve) -> NamedNumbers:
    """Name each sieve's value. Sieves that come and go with large stones are always there."""
    if not latest.value:
        return {}
    passing_pct = dict(zip(latest.sieves_mm, latest.value, strict=True))
    if is_default_series(tuple(latest.sieves_mm)) and latest.value[-1] == 100:
        for size_mm in COARSER_SIEVES_MM:
            passing_pct.setdefault(size_mm, 100.0)
    return {f"passing_{size_mm:g}": value for size_mm, value in passing_pct.items()}
