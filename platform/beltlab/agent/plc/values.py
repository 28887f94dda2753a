"""From a PLC's number to a belt's value, or to the reason why it cannot be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from beltlab.agent.plc.settings import UNITS, Role, SignalConfig

FASTEST_BELT_M_S = 15.0
MOST_BELOW_ZERO = 0.05
"""Of `max_t_per_h`. An empty belt's rate swings around zero."""
MOST_BELOW_ZERO_KG_S = 50 / 3.6
COARSEST_FLOAT_STEP_KG = 1000.0
CHECK_THE_FORMAT = "Check its address, type, word order, factor and unit."


class Untrusted(Exception):
    """A signal has no value that can be used. The words follow the signal's name."""


class PlcUnreachable(Exception):
    """None of a PLC's signals can be read."""


@dataclass(frozen=True)
class PlcNumber:
    value: float
    """An integer stays one, so that it loses no digits."""
    type: str
    """By numpy's name, such as `uint16` or `bool`."""

    @property
    def is_float(self) -> bool:
        return self.type.startswith("float")

    @property
    def bits(self) -> int:
        return 8 * np.dtype(self.type).itemsize

    @property
    def resolution(self) -> float:
        """The smallest step that it can make from here."""
        if not self.is_float:
            return 1
        return float(np.spacing(np.dtype(self.type).type(abs(self.value))))


PlcAnswer = PlcNumber | Untrusted


def si_factor(role: Role, signal: SignalConfig) -> float:
    """Give what turns the PLC's number into m/s, kg/s or kg."""
    return signal.factor * UNITS[role][signal.unit]


def in_words(signal: SignalConfig, number: PlcNumber) -> str:
    """Write a value as the PLC's own display would."""
    digits = 7 if number.type == "float32" else 12
    return f"{number.value * signal.factor:.{digits}g} {signal.unit}"


def is_running(signal: SignalConfig, number: PlcNumber) -> bool:
    if signal.bit is None:
        if number.value not in (0, 1):
            raise Untrusted(f"is {number.value:g}, and not 0 or 1. Name its `bit`.")
        return bool(number.value) != signal.invert
    if number.is_float or number.type == "bool" or signal.bit >= number.bits:
        raise Untrusted(f"is of the type {number.type}, which has no bit {signal.bit}.")
    return bool(int(number.value) >> signal.bit & 1) != signal.invert


def speed_m_s(signal: SignalConfig, number: PlcNumber) -> float:
    _check_measurement(number)
    # A belt that runs backwards moves as far.
    speed = abs(number.value) * si_factor(Role.SPEED, signal)
    if speed > FASTEST_BELT_M_S:
        raise Untrusted(f"is {in_words(signal, number)}, which no belt runs. {CHECK_THE_FORMAT}")
    return speed


def rate_kg_s(signal: SignalConfig, number: PlcNumber) -> float:
    _check_measurement(number)
    rate = number.value * si_factor(Role.SCALE, signal)
    lowest = -min(MOST_BELOW_ZERO * signal.max_kg_s, MOST_BELOW_ZERO_KG_S)
    if not lowest <= rate <= signal.max_kg_s:
        raise Untrusted(f"gives {in_words(signal, number)}, which cannot be. {CHECK_THE_FORMAT}")
    return rate


def check_total(signal: SignalConfig, number: PlcNumber) -> None:
    _check_is_number(number)
    step_kg = number.resolution * si_factor(Role.SCALE, signal)
    if number.is_float and step_kg > COARSEST_FLOAT_STEP_KG:
        raise Untrusted(
            f"stands at {in_words(signal, number)}, where a {number.type} cannot count single "
            "tonnes. Check its word order, or reset it."
        )


def _check_measurement(number: PlcNumber) -> None:
    _check_is_number(number)
    if number.is_float:
        return
    limits = np.iinfo(number.type)
    # Input cards mark a broken wire or an overflow so, and many devices a missing value.
    if number.value != 0 and number.value in (limits.min, limits.max):
        raise Untrusted(f"is {number.value}, the end of its range. Check the sensor.")


def _check_is_number(number: PlcNumber) -> None:
    if number.type == "bool":
        raise Untrusted("is true or false, and not a number. Check its node.")
    if not math.isfinite(number.value):
        raise Untrusted(f"is {number.value}, and not a number. Check the sensor.")
