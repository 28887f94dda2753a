"""The copper paper's comparison of six models (its Table 2), repeated on the user's data."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from estimators.copper import paper
from estimators.copper.estimator import GAMMAS
from estimators.errors import Refusal
from estimators.learning.models import Example
from estimators.learning.regression import lssvr, splits
from estimators.reports import page
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats

Fit = Callable[[Floats, Floats], Callable[[Floats], Floats]]


def _on_angle(rgb: Floats, y: Floats, transformed: bool) -> Callable[[Floats], Floats]:
    view = paper.fit_viewpoint(rgb, y) if transformed else (None, 180.0)
    kernel, _ = lssvr(paper.colour_angle(rgb, *view)[:, None], y, np.arange(len(y)), GAMMAS)
    return lambda new: kernel.predict(paper.colour_angle(new, *view)[:, None])


MODELS: dict[str, tuple[bool, Fit]] = {  # with the screen or not, and how it is fitted
    "1: screen, transformed angle, LSSVR": (True, partial(_on_angle, transformed=True)),
    "2: screen, plain angle, LSSVR": (True, partial(_on_angle, transformed=False)),
    "3: transformed angle, LSSVR": (False, partial(_on_angle, transformed=True)),
    "4: plain angle, LSSVR": (False, partial(_on_angle, transformed=False)),
    "5: screen, hue logarithm": (True, paper.fit_hue_logarithm),
    "6: hue logarithm": (False, paper.fit_hue_logarithm),
}


def paper_report(
    examples: Sequence[Example], defective: Sequence[bool], seed: int
) -> Iterator[str]:
    """`examples` include those that the screen rejects. `defective` is what the labels say."""
    rgb = np.array([example.frames[0].mean_rgb for example in examples])
    y, clean = np.array([e.amount for e in examples]), np.array([*map(_passes, examples)])
    halves = list(splits(grouped_folds([example.group for example in examples], 2, seed)))
    if min(clean[learn].sum() for learn, _ in halves) < 4:
        return
    known = np.array(defective)
    recognised = f"{np.mean(~clean[known]):.0%} of {known.sum()}" if known.any() else "not labelled"
    rows, errors = [], {}
    for name, (screens, fit) in MODELS.items():
        used, misses = clean | (not screens), []
        for learn, test in halves:
            learn, test = learn[used[learn]], test[used[test]]
            misses += list(fit(rgb[learn], y[learn])(rgb[test]) - y[test])
        errors[name] = float(np.sqrt(np.mean(np.square(misses))))
        rows.append([name, len(misses), errors[name], recognised if screens else "no screen"])
    yield page.heading("The paper's six models")
    yield page.paragraph("Each half of the samples is estimated from the other half.")
    yield page.table(["Model", "Faces", "RMSE", "Defects recognised"], rows)
    yield page.bars("RMSE", errors)


def _passes(example: Example) -> bool:
    face = example.frames[0]
    try:
        paper.check_screen(face.luminance_deviation, face.edge_pct)
    except Refusal:
        return False
    return True
