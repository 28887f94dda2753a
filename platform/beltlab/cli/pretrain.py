"""`beltlab pretrain`: the shipped outline weights, from the simulator and three public sets."""

import math
from argparse import Namespace

from beltlab.cli.main import showing_progress
from estimators.files import write_file
from estimators.psd.hiding import fit_hiding
from estimators.psd.outlining import pretraining as recipe
from estimators.psd.outlining.scoring import Score, score
from estimators.psd.outlining.segmenter import Segmenter, weights_of


@showing_progress()
def run(arguments: Namespace) -> None:
    real, effort, work = recipe.PublicSets.read(arguments.data), arguments.effort, arguments.work
    scenes = recipe.Scenes.simulate(work, effort)
    base = recipe.base_network(scenes, real, work, effort)
    weights = weights_of(recipe.last_stage(base, scenes, real, effort))
    write_file(arguments.out, weights)
    hiding = fit_hiding(Segmenter(weights), math.ceil(40 * min(effort, 1)))
    print(f"Wrote {arguments.out}. The HIDING table that goes with it:\n{hiding.round(2)}")
    if not arguments.score:
        return
    scores = dict.fromkeys(("pebbles", "cdw_belt", "ore_belt"), Score())
    for index, tile in enumerate(real.pebbles):
        network = recipe.last_stage(base, scenes, recipe.without(real, index), effort)
        segmenter = Segmenter(weights_of(network))
        scores["pebbles"] += score(segmenter, [tile])
        for name in ("cdw_belt", "ore_belt"):
            scores[name] += score(segmenter, recipe.split_by_likeness(getattr(real, name))[1])
    for name, found in scores.items():
        print(
            f"{name}: F1 {found.f1:.3f}, precision {found.precision:.3f}, recall {found.recall:.3f}"
        )
