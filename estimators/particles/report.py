"""The particle paper's tables and figures, for a model of either recipe."""

from collections.abc import Iterator

import cv2
import numpy as np

from estimators.particles.estimator import NetworkReader
from estimators.particles.training import TrainedParticles, outcomes
from estimators.reports import page
from estimators.values.arrays import Floats, Image


def particles_report(trained: TrainedParticles) -> Iterator[str]:
    model = trained.model
    true, found, errors = outcomes(trained.tested, trained.estimates)
    classes = np.union1d(true, found).tolist()
    yield page.paragraph(f"The recipe: {model.summary}. {trained.figures}")
    masses = [(e.amount, a.value) for e, a in zip(trained.tested, trained.estimates, strict=True)]
    yield page.parity("Particles left out", "g", {"all": masses})

    yield page.heading("Confusion matrix")
    yield page.table(
        ["Retained on, mm: true (rows), estimated (columns)", *classes],
        [[row, *(int(np.sum((true == row) & (found == c))) for c in classes)] for row in classes],
    )
    yield page.heading("Mass errors by class, in g")
    yield page.table(
        ["Retained on, mm", "RMSE, true class", "MAE", "RMSE, estimated class", "MAE"],
        [
            [c, *_rmse_and_mae(errors[true == c]), *_rmse_and_mae(errors[found == c])]
            for c in classes
        ],
    )
    if isinstance(model.reader, NetworkReader):
        if model.reader.search:
            yield page.heading("Grid search: five folds, two seeds")
            header = ["Learning rate", "Mass weight", "Augmented", "Accuracy", "RMSE, g"]
            yield page.table(header, model.reader.search)
        yield page.heading("Saliency")
        yield page.paragraph(
            "Four particles; the pixels that move the class; those that move the mass."
        )
        shown = np.argsort(true)[np.linspace(0, len(true) - 1, 4, dtype=int)]
        pictures = model.pictures([trained.tested[row].frames[0] for row in shown])
        maps = model.reader.network(len(model.classes_mm)).saliency(pictures)
        rows = [np.hstack(list(pictures)), *(np.hstack([*map(_heat, kind)]) for kind in maps)]
        yield page.picture(np.vstack(rows), "Saliency maps")


def _rmse_and_mae(errors: Floats) -> tuple[float, float]:
    if not len(errors):
        return np.nan, np.nan
    return float(np.sqrt(np.mean(errors**2))), float(np.abs(errors).mean())


def _heat(saliency: Floats) -> Image:
    levels = cv2.convertScaleAbs(saliency, alpha=255 / (np.quantile(saliency, 0.999) + 1e-20))
    return cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
