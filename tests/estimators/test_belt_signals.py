"""A plant's signals against what the frames show, and which readings of a scale may teach."""

import numpy as np
import pytest

from estimators.belt.scale_checks import steady_mass_kg
from estimators.belt.signals import BeltSignals, Reading, Stretch
from estimators.belt.travel import BeltFrame, travel_of
from estimators.simulation.moving_belt import MovingBelt
from estimators.values.thumbnails import Thumbnail


def travels(speed_m_s, signals):
    belt = MovingBelt(np.random.default_rng(0), views=5, pieces_a_view=6)
    frames = [
        BeltFrame(
            time_s=second,
            thumbnail=Thumbnail.of(belt.frame_at(speed_m_s * second)),
            region_m=(0.6, 0.6),
        )
        for second in range(8)
    ]
    return travel_of(frames, signals=BeltSignals([Reading(-5, 15, **signals)]))[1:-1]


@pytest.mark.parametrize(
    ("speed_m_s", "signals", "disputed_s"),
    [
        (0.15, {"running": True, "speed_m_s": 0.16}, 0),
        (0.15, {"running": True, "speed_m_s": 0.3}, 1),
        (0.15, {"running": False}, 1),
        (0, {"running": True, "speed_m_s": 0.15}, 1),
        (0, {"running": False}, 0),
    ],
)
def test_motion_that_the_frames_show_holds_against_the_signals(speed_m_s, signals, disputed_s):
    for travel in travels(speed_m_s, signals):
        assert travel.views == pytest.approx(speed_m_s / 0.6, rel=0.03)
        assert travel.disputed_s == pytest.approx(disputed_s)


@pytest.mark.parametrize(
    ("counts_a_reading", "teaches"), [(50.1, True), (7.9, True), (50, False), (0.1, False)]
)
def test_a_counter_under_a_steady_load_teaches_if_it_is_fine_and_seen_to_tick(
    counts_a_reading, teaches
):
    counts = np.diff(np.floor(counts_a_reading * np.arange(37) + 0.05))
    readings = [Reading(5 * n, 5 * n + 5, mass_kg=count) for n, count in enumerate(counts)]
    mass_kg = steady_mass_kg(BeltSignals(readings).mass_kg, Stretch(60, 120))
    assert mass_kg == (pytest.approx(12 * counts_a_reading, rel=0.02) if teaches else None)


def test_any_cut_of_the_time_keeps_the_mass():
    rng = np.random.default_rng(0)
    edges_s = np.cumsum(rng.uniform(0.1, 60, 200))
    masses_kg = rng.uniform(-1, 100, 100)
    signals = BeltSignals(
        [
            Reading(start_s, end_s, mass_kg=mass_kg, scale_after_s=rng.choice([0, 40]))
            for (start_s, end_s), mass_kg in zip(edges_s.reshape(-1, 2), masses_kg, strict=True)
        ]
    )
    cuts_s = [-50, *np.sort(rng.uniform(0, edges_s[-1], 300)), edges_s[-1]]
    pieces = [Stretch(*cuts_s[number : number + 2]) for number in range(301)]
    total_kg = sum(signals.mass_kg.during(piece).amount for piece in pieces)
    assert total_kg == pytest.approx(masses_kg.sum())


@pytest.mark.parametrize(
    ("changes", "teaches"),
    [
        ({}, True),
        (dict.fromkeys(range(14, 19), 50), False),  # Stuck.
        ({15: None}, False),
        ({24: 200}, False),  # A surge that may belong to the window.
    ],
)
def test_only_a_steady_scale_that_flickers_teaches(changes, teaches):
    masses_kg = dict(enumerate(np.random.default_rng(0).normal(50, 1, 36))) | changes
    readings = [Reading(5 * n, 5 * n + 5, mass_kg=mass_kg) for n, mass_kg in masses_kg.items()]
    mass_kg = steady_mass_kg(BeltSignals(readings).mass_kg, Stretch(60, 120))
    assert mass_kg == (pytest.approx(600, rel=0.03) if teaches else None)
