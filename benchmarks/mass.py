"""The default mass recipe against the published one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from benchmarks.held_out import HeldOutScore, compare, hold_out, read_examples, repeated_splits
from benchmarks.timing import report
from estimators.imaging.camera import Box, Setup
from estimators.learning.models import Example, Method
from estimators.mass.appearance import is_available
from estimators.mass.estimator import ESTIMATOR
from estimators.mass.quantity import MASS
from estimators.simulation.film import film_frame

PLATE = Box(120, 40, 400, 400)
"""The middle of a photo of `food`, without most of the rig around the plate."""


def run(data: Path, scratch: Path) -> None:
    setup = Setup(pretrained=is_available())
    shrimp = read_examples(MASS, data / "real/shrimp", "mass_g", setup)
    food = read_examples(MASS, data / "real/food", "mass_g", setup)
    shrimp_ratio = compare("shrimp", _score(shrimp, "auto"), _score(shrimp, "paper"))
    paper_on_food = _score(food, "paper")
    food_ratio = compare("food", _score(food, "auto"), paper_on_food)
    mean_ratio = np.sqrt(shrimp_ratio * food_ratio)
    report("shrimp and food: geometric mean of the ratios", f"{mean_ratio:.2f}")
    plain_food = [_without_appearance(example) for example in food]
    compare("food, without pretrained features", _score(plain_food, "auto"), paper_on_food)
    plates = read_examples(MASS, data / "real/food", "mass_g", Setup(roi=PLATE))
    compare("the same in a region", _score(plates, "auto"), _score(plates, "paper"))

    for name, rubber in (("simulated film, dark belt", 0.12), ("simulated film, light belt", 0.6)):
        film = _simulated_film(rubber, setup)
        compare(name, _score(film, "auto"), _score(film, "paper"))


def _score(examples: list[Example], recipe: str) -> HeldOutScore:
    splits = repeated_splits(examples, folds=5, repeats=2)
    return hold_out(ESTIMATOR, examples, Method(recipe), splits)


def _without_appearance(example: Example) -> Example:
    return replace(example, frames=[structs.replace(example.frames[0], appearance=None)])


def _simulated_film(rubber: float, setup: Setup) -> list[Example]:
    examples = []
    for number in range(210):
        rng = np.random.default_rng(7000 + number)
        frame = film_frame(rng, (300, 400), pieces=int(rng.integers(1, 18)), rubber=rubber)
        if 2 <= frame.mass_g <= 82:
            features = MASS.measure(frame.image, setup)
            examples.append(Example(str(number), str(number), [features], frame.mass_g))
    return examples
