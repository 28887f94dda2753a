"""From polled numbers to readings, on a made-up clock."""

import math
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beltlab.agent.belt.summing import BeltSummer
from beltlab.agent.plc.settings import Role, SignalConfig
from beltlab.agent.plc.values import PlcNumber, Untrusted

START_MS = 1_800_000_000_000
TOTAL_KG = SignalConfig(unit="kg")
RATE_T_H = SignalConfig(unit="t/h")
HUGE = PlcNumber(1e30, "float32")
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
pauses_ms = st.integers(100, 3000)


def summed(signals, polls):
    """Give the readings and the problems of polls, each of which is a time and its answers."""
    summer = BeltSummer(signals)
    readings = []
    for time_ms, answers in polls:
        readings += summer.take_readings(START_MS + time_ms)
        summer.add(START_MS + time_ms, answers)
    return readings + summer.take_last_readings(), " ".join(summer.take_problems().values())


def weighed(signal, values, number_type):
    """Sum a scale that is polled twice a second."""
    polls = [(500 * n, {Role.SCALE: PlcNumber(v, number_type)}) for n, v in enumerate(values)]
    return summed({Role.SCALE: signal}, polls)


def seconds_of(reading):
    return (reading.ends_at - reading.starts_at).total_seconds()


def mass_kg(readings):
    return sum(reading.mass_kg for reading in readings)


def rates_kg_s(readings):
    return [reading.mass_kg / seconds_of(reading) for reading in readings]


@quick
@given(
    st.lists(st.tuples(pauses_ms, st.integers(0, 400), st.booleans()), min_size=2, max_size=60),
    st.integers(0, 4999),
)
def test_readings_tile_the_time_and_add_up_to_the_totaliser(steps, first_ms):
    times_ms = [first_ms + time_ms for time_ms in accumulate(step[0] for step in steps)]
    totals = list(accumulate(step[1] for step in steps))
    polls = [
        (time_ms, {Role.RUNNING: PlcNumber(step[2], "bool"), Role.SCALE: PlcNumber(kg, "uint32")})
        for time_ms, kg, step in zip(times_ms, totals, steps, strict=True)
    ]
    readings, problems = summed({Role.RUNNING: SignalConfig(), Role.SCALE: TOTAL_KG}, polls)

    assert problems == ""
    assert mass_kg(readings) == pytest.approx(totals[-1] - totals[0])
    assert sum(map(seconds_of, readings)) == pytest.approx((times_ms[-1] - times_ms[0]) / 1000)
    running_ms = sum(later[0] for step, later in pairwise(steps) if step[2])
    assert sum(seconds_of(r) for r in readings if r.running) == pytest.approx(running_ms / 1000)
    for reading, following in pairwise(readings):
        assert reading.ends_at == following.starts_at
        assert 0 < seconds_of(reading) <= 5
        assert reading.ends_at.timestamp() % 5 == 0 or reading.running != following.running


@quick
@given(st.lists(st.tuples(pauses_ms, st.floats(-20, 3000)), min_size=2, max_size=60))
def test_a_rate_is_integrated(steps):
    times_ms = list(accumulate(pause for pause, _ in steps))
    rates = [rate for _, rate in steps]
    polls = [
        (time_ms, {Role.SCALE: PlcNumber(rate, "float64")})
        for time_ms, rate in zip(times_ms, rates, strict=True)
    ]
    readings, _ = summed({Role.SCALE: RATE_T_H}, polls)
    assert mass_kg(readings) == pytest.approx(np.trapezoid(rates, times_ms) / 3600, abs=1e-6)


@quick
@given(
    st.sampled_from(["int16", "uint16", "int32", "uint32", "int64", "uint64"]),
    st.integers(1, 900),
    st.integers(2, 30),
)
def test_a_totaliser_that_wraps_loses_nothing(number_type, step, steps_before):
    limits = np.iinfo(number_type)
    first = limits.max - steps_before * step
    totals = [(first + n * step - limits.min) % 2**limits.bits + limits.min for n in range(40)]
    readings, problems = weighed(TOTAL_KG, totals, number_type)
    assert problems == ""
    assert mass_kg(readings) == pytest.approx(39 * step)


@quick
@given(
    st.sets(st.integers(0, 119), max_size=6),
    st.sampled_from([Untrusted("is bad."), PlcNumber(math.nan, "float32"), HUGE]),
    st.booleans(),
)
def test_a_bad_poll_is_a_gap_in_that_signal_alone(bad_polls, bad, is_total):
    polls = []
    for number in range(121):
        scale = PlcNumber(5000.0 + 50 * number if is_total else 360.0, "float32")
        answers = {Role.SCALE: bad if number in bad_polls else scale}
        polls.append((500 * number, answers | {Role.SPEED: PlcNumber(150, "uint16")}))
    signals = {Role.SCALE: TOTAL_KG if is_total else RATE_T_H}
    readings, problems = summed(signals | {Role.SPEED: SignalConfig(unit="m/min")}, polls)

    assert bool(problems) == bool(bad_polls)
    assert [reading.speed_m_s for reading in readings] == pytest.approx([2.5] * 12)
    for index, reading in enumerate(readings):
        if any(10 * index <= number <= 10 * index + 10 for number in bad_polls):
            assert reading.mass_kg is None
        elif not any(10 * index - 5 <= number <= 10 * index for number in bad_polls):
            assert reading.mass_kg == pytest.approx(500)


@pytest.mark.parametrize(
    ("number_type", "before", "after"),
    [("uint16", 62_000, 0), ("float32", 9e5, 0), ("uint32", 999_000, 0), ("uint32", 0, 5e6)],
)
def test_a_reset_or_a_jump_is_a_gap(number_type, before, after):
    totals = [before + 50 * n for n in range(25)] + [after + 50 * n for n in range(36)]
    readings, problems = weighed(TOTAL_KG, totals, number_type)
    assert "has jumped" in problems
    assert rates_kg_s(readings) == pytest.approx([100] * 5)


def test_a_totaliser_that_falls_to_zero_and_stays_there_is_no_empty_belt():
    totals = [9000 + 50 * n for n in range(21)] + [0] * 400
    readings, _ = weighed(TOTAL_KG, totals, "uint32")
    assert rates_kg_s(readings) == pytest.approx([100, 100])


def test_an_empty_belt_weighs_nothing_or_counts_back_a_little():
    readings, problems = weighed(TOTAL_KG, [9000] * 200 + [8999] * 201, "uint32")
    assert problems == ""
    assert sum(map(seconds_of, readings)) == 200
    assert mass_kg(readings) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("number_type", "totals_t"),
    [
        ("uint32", [n // 72 for n in range(721)]),
        ("float32", [float(np.float32(3e6 + n / 72)) for n in range(721)]),
    ],
)
def test_coarse_steps_give_an_even_flow(number_type, totals_t):
    readings, problems = weighed(SignalConfig(unit="t", max_t_per_h=200), totals_t, number_type)
    assert problems == ""
    assert mass_kg(readings) == pytest.approx(10_000)
    # The first and the last step are only partly seen.
    assert rates_kg_s(readings)[2:-2] == pytest.approx([100 / 3.6] * 68, rel=0.06)


def test_no_step_is_spread_over_a_belt_that_stood():
    polls = []
    for number in range(81):
        running = PlcNumber(number >= 40, "bool")
        total_t = PlcNumber(int(number == 80), "uint32")
        polls.append((500 * number, {Role.RUNNING: running, Role.SCALE: total_t}))
    readings, _ = summed({Role.RUNNING: SignalConfig(), Role.SCALE: SignalConfig(unit="t")}, polls)
    assert mass_kg(r for r in readings if not r.running) == 0
    assert mass_kg(readings) == pytest.approx(1000)


@pytest.mark.parametrize("kg_per_poll", [0.02, 1, 60])
def test_a_totaliser_with_swapped_words_weighs_nothing(kg_per_poll):
    totals = np.array([700_000 + kg_per_poll * n for n in range(600)], "<u4")
    swapped = totals.view("<u2").reshape(-1, 2)[:, ::-1].copy().view("<u4").ravel().tolist()
    readings, problems = weighed(TOTAL_KG, swapped, "uint32")
    assert readings == []
    assert "word order" in problems


@pytest.mark.parametrize(
    ("signal", "value", "number_type", "words"),
    [
        (SignalConfig(unit="t"), 2.0**24, "float32", "cannot count single tonnes"),
        (RATE_T_H, -9999.0, "float32", "cannot be"),
        (SignalConfig(unit="t/h", factor=0.1), 32767, "int16", "end of its range"),
        (RATE_T_H, True, "bool", "not a number"),
    ],
)
def test_what_no_scale_gives_is_refused(signal, value, number_type, words):
    readings, problems = weighed(signal, [value] * 30, number_type)
    assert readings == []
    assert words in problems


def test_nothing_is_assumed_between_polls_that_are_far_apart():
    times_ms = [*range(0, 5001, 500), *range(30_000, 35_001, 500)]
    polls = [(time_ms, {Role.SCALE: PlcNumber(360, "uint16")}) for time_ms in times_ms]
    readings, problems = summed({Role.SCALE: RATE_T_H}, polls)
    assert [reading.mass_kg for reading in readings] == pytest.approx([500, 500])
    assert "not answered in time" in problems
