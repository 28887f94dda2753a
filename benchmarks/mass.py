"""The default mass recipe against the published one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from benchmarks.held_out import compare, hold_out, read_examples, repeated_splits
from benchmarks.timing import report
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.mass.appearance import is_available
from estimators.mass.estimator import ESTIMATOR, measure
from estimators.simulation.film import film_frame


def run(data: Path, scratch: Path) -> None:
    setup = Setup(pretrained=is_available())
    sets = {
        n: read_examples(ESTIMATOR, data / "real" / n, "mass_g", setup) for n in ("shrimp", "food")
    }
    for name, rubber in (("simulated film, dark belt", 0.12), ("simulated film, light belt", 0.6)):
        rngs = map(np.random.default_rng, range(7000, 7210))
        frames = [film_frame(rng, (300, 400), int(rng.integers(1, 18)), rubber) for rng in rngs]
        sets[name] = [
            Example(str(n), str(n), [measure(frame.image, setup)], frame.mass_g)
            for n, frame in enumerate(frames)
            if 2 <= frame.mass_g <= 82
        ]
    ratios = []
    for name, examples in sets.items():
        parts = repeated_splits(examples, folds=5, repeats=2)
        auto, paper = (hold_out(ESTIMATOR, examples, Method(r), parts) for r in ("auto", "paper"))
        ratios.append(compare(name, auto, paper))
        if name == "food":
            report("shrimp and food: geometric mean of the ratios", f"{np.prod(ratios) ** 0.5:.2f}")
            plain = [
                replace(e, frames=[structs.replace(e.frames[0], appearance=None)]) for e in examples
            ]
            compare(
                "food, without pretrained features",
                hold_out(ESTIMATOR, plain, Method(), parts),
                paper,
            )
