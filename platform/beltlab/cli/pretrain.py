"""`beltlab pretrain`: the shipped outline weights, from the simulator and the public sets."""

from argparse import Namespace

from beltlab.cli.main import showing_progress
from estimators.compute.pretrained import pretrained_file
from estimators.files.disk import write_file
from estimators.psd.outlining.learning.pretraining import ENCODER, Recipe
from estimators.psd.outlining.learning.public_sets import PublicSets
from estimators.psd.outlining.scoring import OutlineMatch, Score, score
from estimators.psd.outlining.segmenter import Segmenter
from estimators.psd.outlining.weights import weights_of


@showing_progress()
def run(arguments: Namespace) -> None:
    real = PublicSets.read(arguments.data)
    encoder = arguments.encoder or pretrained_file(ENCODER, "model.safetensors")
    arguments.work.mkdir(parents=True, exist_ok=True)
    recipe = Recipe(real, arguments.work, arguments.effort)
    sources = recipe.sources()
    start = recipe.long_stage(sources, encoder)
    write_file(arguments.out, weights_of(recipe.short_stage(start, sources, real.pebbles)))
    print(f"Wrote {arguments.out}.")
    if not arguments.score:
        return
    matches: list[OutlineMatch] = []
    for left_out, tile in enumerate(real.pebbles):
        others = real.pebbles[:left_out] + real.pebbles[left_out + 1 :]
        weights = weights_of(recipe.short_stage(start, sources, others))
        write_file(arguments.work / f"without-tile-{left_out}.safetensors", weights)
        matches += score(Segmenter(weights), [tile]).matches
    print(f"pebbles, each tile left out in turn: {Score(matches)}")
