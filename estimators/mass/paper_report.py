"""The mass paper's own evaluation, repeated on the user's data."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.feature_selection import f_regression

from estimators.learning.models import Example
from estimators.mass import paper
from estimators.mass.estimator import per_frame
from estimators.reports import page
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Integers

LIGHT_SHARE = 0.7
"""The paper's light range, below 22 g, held this share of its samples."""
LEAST_GROUPS = 5


def paper_report(examples: Sequence[Example], seed: int) -> Iterator[str]:
    frames, y = per_frame(examples)
    x, groups = (
        np.array([frame.paper for frame in frames]),
        np.array([e.group for e in examples]),
    )
    testing = grouped_folds(groups.tolist(), 10, seed) < 3
    if len(set(groups[~testing])) < LEAST_GROUPS:
        return
    yield page.heading("F-tests: each feature against mass, on the 70 % for training")
    f_values, p_values = f_regression(x[~testing], y[~testing])
    yield page.table(["Feature", "F", "p"], zip(paper.NAMES, f_values, p_values, strict=True))

    bound = np.quantile(y, LIGHT_SHARE)
    ranges = {"General": np.full(len(y), True), "Light": y < bound, "Heavy": y >= bound}
    yield page.heading("Seven models on three ranges")
    yield page.paragraph(
        f"Light is below {bound:.3g}. The ranges are for this report only: choosing between "
        "their models would need the true mass."
    )
    rows, general = [], np.zeros(len(y))
    for name, inside in ranges.items():
        learn, test = np.flatnonzero(inside & ~testing), np.flatnonzero(inside & testing)
        if len(set(groups[learn])) < LEAST_GROUPS or not len(test):
            yield page.paragraph(f"{name}: too few samples.")
            continue
        errors = paper.validation_errors(
            x[learn], y[learn], grouped_folds(groups[learn].tolist(), 5, seed)
        )
        best = min(errors, key=errors.__getitem__)
        estimates = paper.MODELS[best](x[learn], y[learn]).predict(x)
        sets = {"training": learn, "test": test}
        points = {label: zip(y[part], estimates[part], strict=True) for label, part in sets.items()}
        yield page.bars(f"{name}: five-fold RMSE", errors) + page.parity(
            f"{name}: {best}", "g", points
        )
        rows.append([name, best, errors[best], *_errors(estimates, y, test)])
        if name == "General":
            general = estimates
        else:
            rows.append([name, "the general one", np.nan, *_errors(general, y, test)])
    yield page.table(["Range", "Model", "Validation RMSE", "Test RMSE", "Test nMAE"], rows)


def _errors(estimates: Floats, y: Floats, rows: Integers) -> tuple[float, float]:
    errors = (estimates - y)[rows]
    return float(np.sqrt(np.mean(errors**2))), float(np.abs(errors).mean() / (y[rows].mean() or 1))
