"""Numbering stones from 1 without gaps, after some have been dropped or joined."""

import numpy as np

from estimators.values.arrays import Floats, Labels


def new_numbers(is_kept: Floats) -> Labels:
    """Give each label its new number, in their order, or 0 if it is not kept."""
    return np.where(is_kept, np.cumsum(is_kept), 0).astype(np.int32)


def renumbered(labels: Labels) -> Labels:
    """Close the gaps that unused numbers leave."""
    is_used = np.bincount(labels.ravel()) > 0
    is_used[0] = False
    return new_numbers(is_used)[labels]
