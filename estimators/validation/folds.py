"""Cross-validation folds that never part a group."""

from collections.abc import Hashable, Sequence

import numpy as np

from estimators.values.arrays import Integers


def grouped_folds(groups: Sequence[Hashable], count: int = 5, seed: int = 0) -> Integers:
    """The fold of each row. Groups are dealt out at random, each to the emptiest fold."""
    numbers: dict[Hashable, int] = {}
    group_of = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    sizes = np.bincount(group_of)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    rows, fold_of = np.zeros(min(count, len(sizes))), np.zeros(len(sizes), int)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[group] = rows.argmin()
        rows[fold_of[group]] += sizes[group]
    return fold_of[group_of]
