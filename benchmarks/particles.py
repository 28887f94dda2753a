"""Single simulated stones in nine classes: the default recipe against the published network."""

import time
from pathlib import Path

import numpy as np

from benchmarks.timing import report
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.particles.estimator import measure
from estimators.particles.training import score, train_particles
from estimators.simulation.singles import MM_PER_PX, single_stone

TO_LEARN, TO_TEST = 1186, 3000
"""The paper tested on 300, where a few heavy stones decide the RMSE. Both are reported."""


def run(data: Path, scratch: Path) -> None:
    stones = [single_stone(np.random.default_rng(seed)) for seed in range(TO_LEARN + TO_TEST)]
    examples = [
        Example(
            str(n), str(n), [measure(s.image, Setup(MM_PER_PX))], s.mass_g, None, s.retained_on_mm
        )
        for n, s in enumerate(stones)
    ]
    tested = examples[TO_LEARN:]
    for recipe in ("auto", "paper"):
        start = time.perf_counter()
        model = train_particles(examples[:TO_LEARN], Method(recipe)).model
        trained = time.perf_counter()
        estimates = model.estimate_each([example.frames[0] for example in tested])
        each_ms = 1000 * (time.perf_counter() - trained) / TO_TEST
        report(
            f"{recipe}: training, and estimating",
            f"{trained - start:.0f} s; {each_ms:.2f} ms a stone",
        )
        for count in (300, TO_TEST):
            report(recipe, str(score(tested[:count], estimates[:count], TO_LEARN + count)))
