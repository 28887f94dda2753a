"""The default copper recipe against the published one."""

from pathlib import Path

from benchmarks.held_out import compare, hold_out, read_examples, repeated_splits
from estimators.copper.estimator import ESTIMATOR
from estimators.imaging.camera import Box, Setup
from estimators.learning.models import Method

CABINET = Setup(roi=Box(40, 40, 160, 160), card=Box(250, 90, 60, 60))


def run(data: Path, scratch: Path) -> None:
    for name, column, setup, folds, repeats in (
        ("simulated/cut_faces", "copper_pct", CABINET, 2, 10),
        ("real/ph_strips_blue", "ph", Setup(), 12, 1),
    ):
        examples = read_examples(ESTIMATOR, data / name, column, setup)
        parts, target = repeated_splits(examples, folds, repeats), None if setup.roi else column
        auto, paper = (
            hold_out(ESTIMATOR, examples, Method(recipe, setup, target), parts)
            for recipe in ("auto", "paper")
        )
        compare(name, auto, paper)
