"""The published particle network's two rotations."""

import numpy as np

from estimators.particles.paper import Rotation, degrees_of


def test_a_stone_that_is_rotated_twice_also_lies_the_other_way_round():
    rng = np.random.default_rng(0)
    once = np.array([degrees_of(Rotation.ONCE, rng) for _ in range(200)]) % 360
    twice = np.array([degrees_of(Rotation.TWICE, rng) for _ in range(200)]) % 360
    assert np.all(once > 180)
    assert 0.4 < np.mean(twice < 180) < 0.6
