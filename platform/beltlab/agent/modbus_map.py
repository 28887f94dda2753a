"""Which Modbus register holds what. Plants program against this, so no address may ever move."""

import math
import time
from dataclasses import dataclass

import numpy as np

from beltlab.agent.config import MOST_MODBUS_SIEVES
from beltlab.agent.readings import PublishedValue, age_s, readings_of
from beltlab.agent.state import SharedState
from beltlab.agent_messages import SignalQuality

REGISTERS_PER_CAMERA = 1000
PASSING_AT = 200
SIEVE_SIZES_AT = 300
NO_ESTIMATE = 0
QUALITY_CODES = {
    SignalQuality.GOOD: 1,
    SignalQuality.UNCERTAIN: 2,
    SignalQuality.BAD: 3,
    SignalQuality.STALE: 4,
}
OLDEST_S = 65535


@dataclass(frozen=True)
class Block:
    """A reading's quality and age, in a register each, and then its numbers, in two each."""

    reading: str
    address: int
    names: tuple[str, ...]


BLOCKS = (
    Block("mass", 10, ("mass_g", "mass_g_low", "mass_g_high", "kg_per_h")),
    Block("copper", 30, ("copper_pct", "copper_pct_low", "copper_pct_high")),
    Block("lump", 50, ("lump", "lump_mm", "lump_limit_mm", "lump_count")),
    Block(
        "psd",
        70,
        (
            "d10_mm",
            "d50_mm",
            "d80_mm",
            "d90_mm",
            "oversize_pct",
            "largest_mm",
            "loaded_pct",
            "outlined_pct",
            "fines_pct",
            "unexplained_pct",
            "t_per_h",
        ),
    ),
)


def registers_of(state: SharedState, sieves_mm: tuple[float, ...]) -> list[int]:
    """Give all registers of one camera."""
    registers = [0] * REGISTERS_PER_CAMERA

    def put(address: int, words: list[int]) -> None:
        registers[address : address + len(words)] = words

    put(0, [int(time.monotonic()) % 2**16])
    put(2, list(divmod(state.camera.stream % 2**32, 2**16)))
    readings = readings_of(state)
    for block in BLOCKS:
        reading = readings.get(block.reading)
        put(block.address, _quality_and_age(state, reading))
        put(block.address + 2, _float_words([_number(reading, name) for name in block.names]))
    unused = [math.nan] * (MOST_MODBUS_SIEVES - len(sieves_mm))
    passing = [_number(readings.get("psd"), f"passing_{size_mm:g}") for size_mm in sieves_mm]
    put(PASSING_AT, _float_words(passing + unused))
    put(SIEVE_SIZES_AT, _float_words([*sieves_mm, *unused]))
    return registers


def _quality_and_age(state: SharedState, reading: PublishedValue | None) -> list[int]:
    if reading is None:
        return [NO_ESTIMATE, OLDEST_S]
    age = round(age_s(state, reading.captured_at))
    return [QUALITY_CODES[reading.quality], min(max(age, 0), OLDEST_S)]


def _number(reading: PublishedValue | None, name: str) -> float:
    # A program that forgets to look at the quality must not act on an old value.
    if reading is None or reading.quality in (SignalQuality.BAD, SignalQuality.STALE):
        return math.nan
    value = reading.numbers.get(name)
    return math.nan if value is None else value


def _float_words(values: list[float]) -> list[int]:
    return np.array(values, ">f4").view(">u2").tolist()
