"""The copper paper's comparison of six models (its Table 2), repeated on the user's data."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators.copper import paper
from estimators.copper.estimator import GAMMAS
from estimators.errors import Refusal
from estimators.learning.models import Example
from estimators.learning.regression import lssvr, splits
from estimators.reports.content import BarPlot, ReportPart, ValueTable
from estimators.reports.error_figures import rmse
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Integers

LEAST_CLEAN_FACES = 4
"""In each half."""

Predict = Callable[[Floats], Floats]
"""From mean colours, (faces, 3), to copper in percent, (faces,)."""


def _fit_plain_angle(rgb: Floats, copper_pct: Floats) -> Predict:
    return _fit_lssvr(paper.colour_angle, rgb, copper_pct)


def _fit_transformed_angle(rgb: Floats, copper_pct: Floats) -> Predict:
    viewpoint = paper.fit_viewpoint(rgb, copper_pct)
    return _fit_lssvr(lambda colours: paper.colour_angle(colours, *viewpoint), rgb, copper_pct)


def _fit_lssvr(angle_of: Callable[[Floats], Floats], rgb: Floats, copper_pct: Floats) -> Predict:
    each_its_own_fold = np.arange(len(copper_pct))
    kernel, _ = lssvr(angle_of(rgb)[:, None], copper_pct, each_its_own_fold, GAMMAS)
    return lambda colours: kernel.predict(angle_of(colours)[:, None])


class ComparedModel(NamedTuple):
    name: str
    fit: Callable[[Floats, Floats], Predict]
    has_screen: bool
    """Whether it leaves out the faces that the paper's screen rejects."""


MODELS = [
    ComparedModel("1: screen, transformed angle, LSSVR", _fit_transformed_angle, has_screen=True),
    ComparedModel("2: screen, plain angle, LSSVR", _fit_plain_angle, has_screen=True),
    ComparedModel("3: transformed angle, LSSVR", _fit_transformed_angle, has_screen=False),
    ComparedModel("4: plain angle, LSSVR", _fit_plain_angle, has_screen=False),
    ComparedModel("5: screen, hue logarithm", paper.fit_hue_logarithm, has_screen=True),
    ComparedModel("6: hue logarithm", paper.fit_hue_logarithm, has_screen=False),
]


def paper_report(
    examples: Sequence[Example], defective: Sequence[bool], seed: int
) -> Iterator[ReportPart]:
    """Compare the models, also on faces that the screen rejects. The labels say `defective`."""
    rgb = np.array([example.frames[0].mean_rgb for example in examples])
    copper_pct = np.array([example.amount for example in examples])
    is_clean = np.array([_passes_screen(example) for example in examples])
    halves = list(splits(grouped_folds([example.group for example in examples], 2, seed)))
    if min(is_clean[training].sum() for training, _test in halves) < LEAST_CLEAN_FACES:
        return

    def errors_of(model: ComparedModel) -> Floats:
        errors = []
        for training, test in halves:
            training = _rows_for(model, training, is_clean)
            test = _rows_for(model, test, is_clean)
            predict = model.fit(rgb[training], copper_pct[training])
            errors.append(predict(rgb[test]) - copper_pct[test])
        return np.concatenate(errors)

    recognised = _defects_recognised(is_clean, np.array(defective))
    rmse_by_model = {}
    rows = []
    for model in MODELS:
        errors = errors_of(model)
        rmse_by_model[model.name] = rmse(errors)
        defects = recognised if model.has_screen else "no screen"
        rows.append((model.name, len(errors), rmse_by_model[model.name], defects))
    yield ReportPart(
        "The paper's six models",
        paragraphs=["Each half of the samples is estimated from the other half."],
        plots=[BarPlot("RMSE", rmse_by_model)],
        tables=[ValueTable(["Model", "Faces", "RMSE", "Defects recognised"], rows)],
    )


def _rows_for(model: ComparedModel, rows: Integers, is_clean: NDArray[np.bool_]) -> Integers:
    if model.has_screen:
        return rows[is_clean[rows]]
    return rows


def _passes_screen(example: Example) -> bool:
    face = example.frames[0]
    try:
        paper.check_screen(face.luminance_deviation, face.edge_pct)
    except Refusal:
        return False
    return True


def _defects_recognised(is_clean: NDArray[np.bool_], is_defective: NDArray[np.bool_]) -> str:
    """Say how many of the defective faces the screen rejects."""
    if not is_defective.any():
        return "not labelled"
    rejected_share = np.mean(~is_clean[is_defective])
    return f"{rejected_share:.0%} of {is_defective.sum()}"
