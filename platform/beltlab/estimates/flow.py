"""The mass that a belt carried, from its frames' estimates of record."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from beltlab.streams.models import QuantityName, Stream
from estimators.errors import BadInput
from estimators.mass.flow import passage

MAX_FRAMES = 200_000


@dataclass(frozen=True)
class Flow:
    starts_at: datetime
    ends_at: datetime
    frames: int
    kg_per_h: float
    """While the camera was delivering."""
    tonnes: float
    tonnes_interval: tuple[float, float] | None
    seen_pct: float
    """Of the belt. Where frames leave belt unseen between them, they stand for it."""
    outage_pct: float
    """Of the period. Outages and runs of refused frames add nothing to the tonnes."""


def mass_flow(stream: Stream, starts_at: datetime, ends_at: datetime) -> Flow:
    """Raises `BadInput`, naming what is missing, where there is no flow to state."""
    if not stream.adds_up or QuantityName.MASS not in stream.quantities:
        raise BadInput("Only a belt that measures mass has a mass flow.")
    if ends_at <= starts_at:
        raise BadInput("The period must end after it starts.")
    estimates = stream.estimates.filter(
        quantity=QuantityName.MASS, of_record=True, captured_at__range=(starts_at, ends_at)
    )
    columns = ("captured_at", "answer", "frame__belt_speed_m_s", "setup__belt_speed_m_s")
    found = list(estimates.order_by("captured_at").values_list(*columns)[: MAX_FRAMES + 1])
    if len(found) > MAX_FRAMES:
        raise BadInput(f"The period has over {MAX_FRAMES:,} frames. Ask for a shorter one.")
    rows = [
        (
            (time - starts_at).total_seconds(),
            usual if speed is None else speed,
            answer.get("length_mm"),
            answer["value"],
            *(answer["interval"] or (None, None)),
        )
        for time, answer, speed, usual in found
        if answer["status"] == "ok"
    ]
    if len(rows) < 2:
        raise BadInput("A mass flow needs a live model, and two frames in the period.")
    times_s, speeds, lengths_mm, *masses_g = np.array(rows, float).T
    if np.isnan([speeds, lengths_mm]).any():
        raise BadInput("A mass flow needs the scale and the belt's speed in the stream's set-up.")
    period_s = (ends_at - starts_at).total_seconds()
    passed = passage(times_s, speeds, lengths_mm / 1000, period_s)
    tonnes, low, high = (np.array(masses_g) @ passed.weights / 1e6).tolist()
    sampling = passed.sampling_error(masses_g[0]) / 1e6
    below, above = np.hypot([tonnes - low, high - tonnes], sampling).tolist()
    return Flow(
        starts_at,
        ends_at,
        frames=len(rows),
        kg_per_h=1000 * tonnes / (passed.running_s / 3600),
        tonnes=tonnes,
        tonnes_interval=None if np.isnan(low) else (max(tonnes - below, 0), tonnes + above),
        seen_pct=100 * passed.seen,
        outage_pct=max(100 * (1 - passed.running_s / period_s), 0),
    )
