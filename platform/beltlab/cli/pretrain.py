"""`beltlab pretrain`: the shipped outline weights, from the simulator and the public sets."""

from argparse import Namespace
from collections.abc import Sequence

from beltlab.cli.main import showing_progress
from beltlab.cli.progress import PrintedProgress
from estimators.compute.pretrained import pretrained_file
from estimators.files.disk import write_file
from estimators.psd.outlining.learning.crops import Source
from estimators.psd.outlining.learning.pretraining import ENCODER, Pretraining
from estimators.psd.outlining.learning.public_sets import PublicSets
from estimators.psd.outlining.network import Networks
from estimators.psd.outlining.scoring import OutlineMatch, Score, score
from estimators.psd.outlining.segmenter import Segmenter
from estimators.psd.outlining.weights import weights_of


@showing_progress()
def run(arguments: Namespace) -> None:
    real = PublicSets.read(arguments.data)
    encoder = arguments.encoder or pretrained_file(ENCODER, "model.safetensors")
    arguments.work.mkdir(parents=True, exist_ok=True)
    pretraining = Pretraining(real, arguments.work, arguments.effort, PrintedProgress())
    sources = pretraining.sources()
    after_long_stage = pretraining.long_stage(sources, encoder)
    networks = pretraining.short_stage(after_long_stage, sources, real.pebbles)
    write_file(arguments.out, weights_of(networks))
    print(f"Wrote {arguments.out}.")
    if arguments.score:
        tiles_score = _score_pebble_tiles(pretraining, after_long_stage, sources)
        print(f"pebbles, each tile left out in turn: {tiles_score}")


def _score_pebble_tiles(
    pretraining: Pretraining, after_long_stage: Networks, sources: Sequence[Source]
) -> Score:
    """Repeat the short stage without each tile in turn, and score it on that tile."""
    tiles = pretraining.real.pebbles
    matches: list[OutlineMatch] = []
    for left_out, tile in enumerate(tiles):
        others = tiles[:left_out] + tiles[left_out + 1 :]
        weights = weights_of(pretraining.short_stage(after_long_stage, sources, others))
        write_file(pretraining.work / f"without-tile-{left_out}.safetensors", weights)
        matches += score(Segmenter(weights), [tile]).matches
    return Score(matches)
