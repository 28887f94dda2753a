"""The particle paper's tables and figures, for a model of either recipe."""

from collections.abc import Iterator

import cv2
import numpy as np

from estimators.particles.estimator import NetworkReader
from estimators.particles.training import TrainedParticles, outcomes
from estimators.reports.content import (
    EstimatedValue,
    Illustration,
    ParityPlot,
    ReportPart,
    TableValue,
    ValueTable,
)
from estimators.reports.error_figures import mae, rmse
from estimators.values.arrays import Floats, Image

SALIENCY_PARTICLES = 4
BRIGHTEST_QUANTILE = 0.999
"""Of a saliency map. Its very largest values would leave the rest dark."""


def particles_report(trained: TrainedParticles) -> Iterator[ReportPart]:
    # Each is (particles,). A class is the sieve that retains the particle.
    true_mm, estimated_mm, errors_g = outcomes(trained.tested, trained.estimates)
    yield _overview(trained)
    yield _confusion_matrix(true_mm, estimated_mm)
    yield _mass_errors(true_mm, estimated_mm, errors_g)
    reader = trained.model.reader
    if isinstance(reader, NetworkReader):
        if reader.search:
            yield _grid_search(reader)
        yield _saliency(trained, reader, true_mm)


def _overview(trained: TrainedParticles) -> ReportPart:
    masses_g = [
        EstimatedValue(example.amount, estimate.value)
        for example, estimate in zip(trained.tested, trained.estimates, strict=True)
    ]
    return ReportPart(
        paragraphs=[f"The recipe: {trained.model.summary}. {trained.figures}"],
        plots=[ParityPlot("Particles left out", "g", {"all": masses_g})],
    )


def _confusion_matrix(true_mm: Floats, estimated_mm: Floats) -> ReportPart:
    classes_mm = np.union1d(true_mm, estimated_mm).tolist()
    rows = []
    for true_class_mm in classes_mm:
        estimated_as_mm = estimated_mm[true_mm == true_class_mm]
        counts = [int(np.sum(estimated_as_mm == class_mm)) for class_mm in classes_mm]
        rows.append([true_class_mm, *counts])
    header = ["Retained on, mm: true (rows), estimated (columns)", *classes_mm]
    return ReportPart("Confusion matrix", tables=[ValueTable(header, rows)])


def _mass_errors(true_mm: Floats, estimated_mm: Floats, errors_g: Floats) -> ReportPart:
    header = ["Retained on, mm", "RMSE, true class", "MAE", "RMSE, estimated class", "MAE"]
    rows = []
    for class_mm in np.union1d(true_mm, estimated_mm).tolist():
        by_true_class = _rmse_and_mae(errors_g[true_mm == class_mm])
        by_estimated_class = _rmse_and_mae(errors_g[estimated_mm == class_mm])
        rows.append([class_mm, *by_true_class, *by_estimated_class])
    return ReportPart("Mass errors by class, in g", tables=[ValueTable(header, rows)])


def _rmse_and_mae(errors_g: Floats) -> list[TableValue]:
    if not len(errors_g):
        return [None, None]
    return [rmse(errors_g), mae(errors_g)]


def _grid_search(reader: NetworkReader) -> ReportPart:
    header = ["Learning rate", "Mass weight", "Augmented", "Accuracy", "RMSE, g"]
    table = ValueTable(header, reader.search)
    return ReportPart("Grid search: five folds, two seeds", tables=[table])


def _saliency(trained: TrainedParticles, reader: NetworkReader, true_mm: Floats) -> ReportPart:
    """Show particles from the finest class to the coarsest, each above its two saliency maps."""
    model = trained.model
    evenly_spread = np.linspace(0, len(true_mm) - 1, SALIENCY_PARTICLES, dtype=int)
    shown = np.argsort(true_mm)[evenly_spread]
    pictures = model.pictures([trained.tested[row].frames[0] for row in shown])
    strips = [np.hstack(list(pictures))]
    for maps in reader.network(len(model.classes_mm)).saliency(pictures):
        strips.append(np.hstack([_heat_map(saliency) for saliency in maps]))
    return ReportPart(
        "Saliency",
        paragraphs=["Four particles; the pixels that move the class; those that move the mass."],
        illustrations=[Illustration("Saliency maps", np.vstack(strips))],
    )


def _heat_map(saliency: Floats) -> Image:
    """Colour a map of the shape (height, width)."""
    # The tiny addend is for a map that is all zeros.
    brightest = np.quantile(saliency, BRIGHTEST_QUANTILE) + 1e-20
    levels = cv2.convertScaleAbs(saliency, alpha=255 / brightest)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
