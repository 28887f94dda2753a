"""Several regressions, each on its own view of the features, blended by how well they validate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.learning.regression import Regression
from estimators.values.arrays import Floats, Integers

Frame = TypeVar("Frame")
Views = Mapping[str, Callable[[Frame], Floats]]
"""By name, the ways to turn a frame's features into a regression's inputs."""

_LINKS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "plain": (lambda y: y, lambda z: z),
    "root": (np.sqrt, lambda z: np.maximum(z, 0) ** 2),
    "log": (np.log, lambda z: np.exp(np.minimum(z, 50))),
}


class Member(Struct, frozen=True):
    view: str
    regression: Regression
    link: str = "plain"
    per: str | None = None
    """The view that the regression's answer is multiplied by, such as an area."""
    share: float = 1.0


@dataclass(frozen=True)
class Candidate:
    view: str
    fit: Callable[[Floats, Floats, Integers], tuple[Regression, Floats]]
    """Gives the regression and its out-of-fold predictions."""
    link: str = "plain"
    per: str | None = None


@dataclass(frozen=True)
class Fitted:
    member: Member
    held_out: Floats


def predict(members: Sequence[Member], views: Views[Frame], frames: Sequence[Frame]) -> Floats:
    parts = [
        m.share
        * _LINKS[m.link][1](m.regression.predict(_rows(views, m.view, frames)))
        * _rows(views, m.per, frames)
        for m in members
    ]
    return np.sum(parts, axis=0)


def fit_each(
    candidates: Sequence[Candidate],
    views: Views[Frame],
    frames: Sequence[Frame],
    y: Floats,
    folds: Integers,
) -> list[Fitted]:
    """Without those whose link cannot take the values."""
    fitted = []
    for c in candidates:
        if c.link == "plain" or y.min() > 0:
            (there, back), per = _LINKS[c.link], _rows(views, c.per, frames)
            regression, held_out = c.fit(_rows(views, c.view, frames), there(y / per), folds)
            fitted.append(Fitted(Member(c.view, regression, c.link, c.per), back(held_out) * per))
    return fitted


def blend(pool: Sequence[Fitted], y: Floats) -> tuple[list[Member], float]:
    """The blend and its RMSE. Shares fall steeply with the error: fitting them would overfit."""
    errors = np.array([fitted.held_out - y for fitted in pool])
    squared = np.mean(errors**2, axis=1) + 1e-300
    shares = (squared.min() / squared) ** 4
    shares[shares < 0.05] = 0
    shares /= shares.sum()
    chosen = [replace(f.member, share=float(s)) for f, s in zip(pool, shares, strict=True) if s]
    return sorted(chosen, key=lambda m: -m.share), float(np.sqrt(np.mean((shares @ errors) ** 2)))


def describe(members: Sequence[Member]) -> str:
    shares: dict[str, float] = {}
    for member in members:
        shares[member.view] = shares.get(member.view, 0) + member.share
    return ", ".join(f"{share:.0%} {view}" for view, share in shares.items())


def _rows(views: Views[Frame], name: str | None, frames: Sequence[Frame]) -> Floats:
    return np.array([views[name](frame) for frame in frames]) if name else np.ones(len(frames))
