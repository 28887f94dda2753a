"""Cross-validation folds that never part a group."""

from collections.abc import Hashable, Sequence

import numpy as np

from estimators.values.arrays import Integers


def grouped_folds(groups: Sequence[Hashable], count: int = 5, seed: int = 0) -> Integers:
    """Give each row's fold. Groups go to the emptiest fold: the largest first, else at random."""
    group_numbers: dict[Hashable, int] = {}
    for group in groups:
        group_numbers.setdefault(group, len(group_numbers))
    group_of_row = np.array([group_numbers[group] for group in groups])
    sizes = np.bincount(group_of_row)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]

    rows_in_fold = np.zeros(min(count, len(sizes)))
    fold_of_group = np.zeros(len(sizes), int)
    for number in largest_first:
        emptiest = rows_in_fold.argmin()
        fold_of_group[number] = emptiest
        rows_in_fold[emptiest] += sizes[number]
    return fold_of_group[group_of_row]
