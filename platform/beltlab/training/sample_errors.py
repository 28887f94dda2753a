"""Scoring the live model and a challenger on the same samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from beltlab.estimates.measuring import Needs
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.lab.pairs import Pair
from beltlab.quality.agreement import points_of
from beltlab.quality.comparing import trial_comparison
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model, outliner_of
from beltlab.streams.outliners import Outliner
from beltlab.training.examples import features_of, measure_pairs, readable_by
from estimators.learning.models import Model
from estimators.sieving.curve import Curve
from estimators.validation.paired_errors import SampleErrors

ERROR_DECIMALS = 4

_ErrorsBySieve = dict[float | None, float]
"""Absolute errors by sieve in mm, or under None for an amount. Empty for a refusal."""


@dataclass(frozen=True)
class Contender:
    """A model, with the outliner whose features it reads."""

    model: Model
    outliner: Outliner | None

    @classmethod
    def of(cls, version: ModelVersion, fold: int | None = None) -> Self:
        return cls(load_model(version, fold), outliner_of(version))


def error_of_guessing(pairs: Sequence[Pair]) -> float:
    """Give the mean absolute error of always guessing the mean of the lab's values."""
    if not pairs:
        return 0
    truths = [pair.truth for pair in pairs]
    curves = [truth for truth in truths if isinstance(truth, Curve)]
    if curves:
        sieves_mm = curves[0].sieves_mm
        values = np.ma.masked_invalid([curve.passing_at(sieves_mm) for curve in curves])
    else:
        values = np.ma.masked_invalid(np.array(truths))
    return float(np.abs(values - values.mean(axis=0)).mean())


def score_both(
    pairs: Sequence[Pair], live: Contender, challenger: Contender, guessing_error: float
) -> list[SampleErrors]:
    """Score both sides, each on its own outliner's features of the samples that both can read."""
    stored = features_of(pairs)
    for side in (live, challenger):
        pairs = readable_by(side.outliner, pairs, stored)
    quantities = {pair.quantity for pair in pairs}
    for side in (live, challenger):
        needs = Needs(quantities, side.outliner, side.model.method.setup.pretrained)
        measure_pairs(pairs, needs, stored)

    scored = []
    for pair in pairs:
        of_live = _errors_by_sieve(pair, live, stored)
        of_challenger = _errors_by_sieve(pair, challenger, stored)
        errors = _mean_errors(pair.sample.code, of_live, of_challenger, guessing_error)
        if errors:
            scored.append(errors)
    return scored


def _errors_by_sieve(pair: Pair, side: Contender, stored: StoredFeatures) -> _ErrorsBySieve:
    features = stored.of_all(pair.frames, pair.quantity, side.outliner)
    assert features
    points = points_of(trial_comparison(pair, side.model, features))
    return {point.sieve_mm: abs(point.camera - point.lab) for point in points}


def _mean_errors(
    code: str, of_live: _ErrorsBySieve, of_challenger: _ErrorsBySieve, guessing_error: float
) -> SampleErrors | None:
    """Average over the sieves that both sides have, or give None if that leaves nothing.

    A refusal costs what guessing does, or the other's error if that is more: it never wins.
    """
    shared_sieves = of_live.keys() & of_challenger.keys()
    if shared_sieves:
        live = fmean(of_live[sieve] for sieve in shared_sieves)
        challenger = fmean(of_challenger[sieve] for sieve in shared_sieves)
    elif of_live and not of_challenger:
        live = fmean(of_live.values())
        challenger = max(guessing_error, live)
    elif of_challenger and not of_live:
        challenger = fmean(of_challenger.values())
        live = max(guessing_error, challenger)
    else:
        return None
    return SampleErrors(code, round(live, ERROR_DECIMALS), round(challenger, ERROR_DECIMALS))
