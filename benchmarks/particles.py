"""Single simulated stones in nine classes: the default recipe against the published network."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.timing import report
from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.particles.kind import PARTICLES
from estimators.particles.training import score, train_particles
from estimators.simulation.singles import MM_PER_PX, single_stone

TO_LEARN = 1186
TO_TEST = 3000
PAPER_TESTED = 300
"""Among so few, a few heavy stones decide the RMSE. Both counts are reported."""


def run(data: Path, scratch: Path) -> None:
    examples = _accepted_stones(TO_LEARN + TO_TEST)
    tested = examples[TO_LEARN:]
    for recipe in ("auto", "paper"):
        started = time.perf_counter()
        model = train_particles(examples[:TO_LEARN], Method(recipe)).model
        trained = time.perf_counter()
        estimates = model.estimate_each([example.frames[0] for example in tested])
        each_ms = 1000 * (time.perf_counter() - trained) / TO_TEST
        report(
            f"{recipe}: training, and estimating",
            f"{trained - started:.0f} s; {each_ms:.2f} ms a stone",
        )
        for count in (PAPER_TESTED, TO_TEST):
            report(recipe, str(score(tested[:count], estimates[:count], TO_LEARN + count)))


def _accepted_stones(wanted: int) -> list[Example]:
    examples: list[Example] = []
    seed = 0
    while len(examples) < wanted:
        with suppress(Refusal):
            examples.append(_simulated_stone(seed))
        seed += 1
    report("refused by the gate, and left out", f"{seed - wanted} of {seed}")
    return examples


def _simulated_stone(seed: int) -> Example:
    stone = single_stone(np.random.default_rng(seed))
    features = PARTICLES.measure(stone.image, Setup(MM_PER_PX))
    name = str(seed)
    return Example(name, name, [features], stone.mass_g, retained_on_mm=stone.retained_on_mm)
