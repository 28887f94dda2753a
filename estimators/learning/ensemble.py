"""Several regressions, each on its own view of the features, blended by how well they validate."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.learning.regression import Regression
from estimators.reports.error_figures import rmse
from estimators.values.arrays import Floats, Integers

Frame = TypeVar("Frame")
Views = Mapping[str, Callable[[Frame], Floats]]
"""By name, the ways to turn a frame's features into a regression's inputs."""

LEAST_RELATIVE_SHARE = 0.05
"""A member is dropped if its share is less than this much of the best member's."""
LARGEST_EXPONENT = 50
"""Keeps a wild prediction of a logarithm from overflowing."""


class _LinkFunction(NamedTuple):
    """How values are transformed before a regression learns them, and the way back."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


_LINKS = {
    "plain": _LinkFunction(lambda values: values, lambda values: values),
    "root": _LinkFunction(np.sqrt, lambda roots: np.maximum(roots, 0) ** 2),
    "log": _LinkFunction(np.log, lambda logs: np.exp(np.minimum(logs, LARGEST_EXPONENT))),
}


class Member(Struct, frozen=True):
    """One fitted regression of a blend."""

    view: str
    regression: Regression
    link: str = "plain"
    """A key of `_LINKS`."""
    per: str | None = None
    """The view that the regression's answer is multiplied by, such as an area."""
    share: float = 1.0


@dataclass(frozen=True)
class Candidate:
    """A way to fit a `Member`."""

    view: str
    fit: Callable[[Floats, Floats, Integers], tuple[Regression, Floats]]
    """Takes inputs, values and folds. Gives the regression and its out-of-fold predictions."""
    link: str = "plain"
    per: str | None = None


@dataclass(frozen=True)
class Fitted:
    member: Member
    held_out: Floats
    """(frames,): its out-of-fold predictions, in the unit of the values."""


class Blend(NamedTuple):
    members: list[Member]
    """The largest share first."""
    rmse: float
    """Out of fold."""


def predict(members: Sequence[Member], views: Views[Frame], frames: Sequence[Frame]) -> Floats:
    """Give the blend's value for each frame, as (frames,)."""
    parts = []
    for member in members:
        linked = member.regression.predict(_view_rows(views, member.view, frames))
        values = _LINKS[member.link].inverse(linked)
        parts.append(member.share * values * _multipliers(views, member.per, frames))
    return np.sum(parts, axis=0)


def fit_each(
    candidates: Sequence[Candidate],
    views: Views[Frame],
    frames: Sequence[Frame],
    y: Floats,
    folds: Integers,
) -> list[Fitted]:
    """Fit the candidates to the (frames,) values `y`, but for those whose link cannot take them."""
    are_positive = y.min() > 0
    fitted = []
    for candidate in candidates:
        if candidate.link != "plain" and not are_positive:
            continue
        link = _LINKS[candidate.link]
        multipliers = _multipliers(views, candidate.per, frames)
        inputs = _view_rows(views, candidate.view, frames)
        regression, held_out = candidate.fit(inputs, link.forward(y / multipliers), folds)
        member = Member(candidate.view, regression, candidate.link, candidate.per)
        fitted.append(Fitted(member, link.inverse(held_out) * multipliers))
    return fitted


def blend(pool: Sequence[Fitted], y: Floats) -> Blend:
    """Give each member a share that falls steeply with its error. Fitting shares would overfit."""
    errors = np.array([fitted.held_out - y for fitted in pool])
    mean_squares = np.mean(errors**2, axis=1) + 1e-300  # A perfect fit must not divide by zero.
    shares = (mean_squares.min() / mean_squares) ** 4
    shares[shares < LEAST_RELATIVE_SHARE] = 0
    shares /= shares.sum()

    members = []
    for fitted, share in zip(pool, shares, strict=True):
        if share:
            members.append(replace(fitted.member, share=float(share)))
    members.sort(key=lambda member: -member.share)
    return Blend(members, rmse(shares @ errors))


def describe(members: Sequence[Member]) -> str:
    """Name each view with its share, as in "70% proportions, 30% mean texture"."""
    shares: dict[str, float] = defaultdict(float)
    for member in members:
        shares[member.view] += member.share
    return ", ".join(f"{share:.0%} {view}" for view, share in shares.items())


def _view_rows(views: Views[Frame], name: str, frames: Sequence[Frame]) -> Floats:
    return np.array([views[name](frame) for frame in frames])


def _multipliers(views: Views[Frame], per: str | None, frames: Sequence[Frame]) -> Floats:
    if not per:
        return np.ones(len(frames))
    return _view_rows(views, per, frames)
