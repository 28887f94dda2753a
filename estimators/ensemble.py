"""Several regressions, each on its own view of the features, blended by how well they validate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.arrays import Floats, Integers
from estimators.features import Features
from estimators.regression import Regression

Views = Mapping[str, Callable[[Features], Floats]]
ROUNDS = 20

_LINKS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "plain": (lambda y: y, lambda z: z),
    "root": (np.sqrt, lambda z: np.maximum(z, 0) ** 2),
    "log": (np.log, lambda z: np.exp(np.minimum(z, 50))),
}


class Member(Struct, frozen=True):
    view: str
    regression: Regression
    link: str = "plain"
    share: float = 1.0


@dataclass(frozen=True)
class Candidate:
    view: str
    fit: Callable[[Floats, Floats, Integers], tuple[Regression, Floats]]
    """Gives the regression and its out-of-fold predictions."""
    link: str = "plain"


def predict(members: Sequence[Member], views: Views, frame: Features) -> float:
    return sum(
        m.share * float(_LINKS[m.link][1](m.regression.predict(views[m.view](frame)[None]))[0])
        for m in members
    )


def blend(
    candidates: Sequence[Candidate],
    views: Views,
    frames: Sequence[Features],
    y: Floats,
    folds: Integers,
) -> list[Member]:
    """Greedy selection with replacement (Caruana et al. 2004): shares that are never negative."""
    members, held_out = [], []
    for candidate in candidates:
        if candidate.link == "plain" or y.min() > 0:
            there, back = _LINKS[candidate.link]
            x = np.array([views[candidate.view](frame) for frame in frames])
            regression, predictions = candidate.fit(x, there(y), folds)
            members.append(Member(candidate.view, regression, candidate.link))
            held_out.append(back(predictions))
    errors, picks = np.array(held_out) - y, np.zeros(len(members))
    for _ in range(ROUNDS):
        picks[((picks @ errors + errors) ** 2).sum(axis=1).argmin()] += 1
    shares = picks / ROUNDS
    chosen = [replace(m, share=float(s)) for m, s in zip(members, shares, strict=True) if s]
    return sorted(chosen, key=lambda member: -member.share)


def describe(members: Sequence[Member]) -> str:
    shares: dict[str, float] = {}
    for member in members:
        shares[member.view] = shares.get(member.view, 0) + member.share
    return ", ".join(f"{share:.0%} {view}" for view, share in shares.items())
