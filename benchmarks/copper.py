"""The default copper recipe against the published one."""

from pathlib import Path

from msgspec.structs import replace

from benchmarks.data_sets import (
    CABINET,
    CUT_FACES,
)
from benchmarks.held_out import compare, hold_out, read_examples, repeated_splits
from estimators.copper.estimator import ESTIMATOR
from estimators.copper.quantity import COPPER
from estimators.learning.models import Method


def run(data: Path, scratch: Path) -> None:
    _compare_recipes(data, CUT_FACES, Method(setup=CABINET), folds=2, repeats=10)
    # These real photos show no copper, but another quantity that is read from colour.
    _compare_recipes(data, "real/ph_strips_blue", Method(target="ph"), folds=12, repeats=1)


def _compare_recipes(data: Path, name: str, method: Method, folds: int, repeats: int) -> None:
    examples = read_examples(ESTIMATOR, data / name, method.target or COPPER.column, method.setup)
    splits = repeated_splits(examples, folds, repeats)
    auto = hold_out(ESTIMATOR, examples, replace(method, recipe="auto"), splits)
    paper = hold_out(ESTIMATOR, examples, replace(method, recipe="paper"), splits)
    compare(name, auto, paper)
