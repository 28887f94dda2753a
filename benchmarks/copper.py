"""The default copper recipe against the published one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.data_sets import CABINET, CUT_FACES
from benchmarks.held_out import (
    Split,
    compare,
    hold_out,
    mean_amount,
    read_examples,
    repeated_splits,
)
from benchmarks.timing import report
from estimators.copper import paper as published
from estimators.copper.colour import balanced
from estimators.copper.estimator import ESTIMATOR, GAMMAS
from estimators.copper.quantity import COPPER
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.regression import lssvr
from estimators.learning.samples import error_of, estimate_or_none
from estimators.reports.error_figures import rmse
from estimators.simulation import faces

TUNED_LUMINANCE_DEVIATION = 5.0
"""This screen also rejects the tarnished faces. It was chosen on the set that is reported."""
BRASS_FACES = 90


def run(data: Path, scratch: Path) -> None:
    _compare_with_tuned_paper(read_examples(COPPER, data / CUT_FACES, COPPER.column, CABINET))
    for casting_scatter_pct in (0.0, faces.CASTING_SCATTER_PCT, 0.6):
        _judge_brass(casting_scatter_pct)
    _compare_recipes(data, CUT_FACES, Method(setup=CABINET), folds=2, repeats=10)
    # These real photos show no copper, but another quantity that is read from colour.
    _compare_recipes(data, "real/ph_strips_blue", Method(target="ph"), folds=12, repeats=1)


def _compare_with_tuned_paper(examples: Sequence[Example]) -> None:
    """Give the paper's recipe the card and its best settings, and score only what it accepts."""
    deviations = np.array([example.frames[0].luminance_deviation for example in examples])
    is_accepted = deviations < TUNED_LUMINANCE_DEVIATION
    rgb = np.array([balanced(example.frames[0]).mean_rgb for example in examples])
    contents = np.array([example.amount for example in examples])
    paper_errors = []
    auto_errors = []
    for learn, test in repeated_splits(examples, folds=2, repeats=5):
        auto = ESTIMATOR.fit([examples[row] for row in learn], Method(setup=CABINET))
        learn = learn[is_accepted[learn]]
        test = test[is_accepted[test]]
        viewpoint = published.fit_viewpoint(rgb[learn], contents[learn], most_misfit_share=1)
        angles = published.colour_angle(rgb, *viewpoint)[:, None]
        kernel, _ = lssvr(angles[learn], contents[learn], np.arange(len(learn)), GAMMAS)
        paper_errors.append(np.minimum(kernel.predict(angles[test]), 100) - contents[test])
        guess = mean_amount([examples[row] for row in learn])
        for row in test:
            amount = estimate_or_none(auto, examples[row]) or guess
            auto_errors.append(error_of(amount, examples[row]))
    ours = rmse(np.concatenate(auto_errors))
    theirs = rmse(np.concatenate(paper_errors))
    report(
        f"{CUT_FACES}, the {is_accepted.sum()} faces that the tuned paper accepts",
        f"RMSE {ours:.3g}; paper with the card {theirs:.3g}; ratio {ours / theirs:.2f}",
    )


def _judge_brass(casting_scatter_pct: float) -> None:
    """Learn from a third of some simulated faces of 57 to 63 % Cu, and score the others."""
    rng = np.random.default_rng(0)
    setup = Setup(roi=faces.FACE, card=faces.CARD)
    examples = []
    for number in range(BRASS_FACES):
        copper_pct = rng.uniform(57, 63)
        red, green, blue = rng.normal(1, 0.02) * rng.normal(1, 0.005, 3)
        image = faces.cut_face(
            rng, copper_pct, lamp=(red, green, blue), casting_scatter_pct=casting_scatter_pct
        )
        face = COPPER.measure(image, setup)
        examples.append(Example(str(number), str(number), [face], copper_pct))
    split: Split = np.arange(BRASS_FACES // 3), np.arange(BRASS_FACES // 3, BRASS_FACES)
    score = hold_out(ESTIMATOR, examples, Method(setup=setup), [split])
    report(
        f"brass of 57 to 63 %, castings that scatter by {casting_scatter_pct:g} points",
        f"RMSE {score.rmse:.2f}; intervals {score.interval_width:.2f} wide, "
        f"cover {score.covered_share:.0%}; refused {score.refused_share:.0%}",
    )


def _compare_recipes(data: Path, name: str, method: Method, folds: int, repeats: int) -> None:
    examples = read_examples(COPPER, data / name, method.target or COPPER.column, method.setup)
    splits = repeated_splits(examples, folds, repeats)
    auto = hold_out(ESTIMATOR, examples, replace(method, recipe="auto"), splits)
    paper = hold_out(ESTIMATOR, examples, replace(method, recipe="paper"), splits)
    compare(name, auto, paper)
