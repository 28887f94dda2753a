"""`beltlab train`: from a labels file to a model file and its report."""

import json
from argparse import Namespace

from beltlab.cli.camera_keywords import camera_keywords
from beltlab.cli.main import showing_progress
from beltlab.cli.progress import PrintedProgress
from beltlab.library.training import train


@showing_progress()
def run(arguments: Namespace) -> None:
    trained = train(
        arguments.kind,
        arguments.labels,
        arguments.out,
        recipe=arguments.recipe,
        seed=arguments.seed,
        model=arguments.model,
        steps=arguments.steps,
        no_pretrained=arguments.no_pretrained,
        augment=arguments.augment,
        grid_search=arguments.grid_search,
        target=arguments.target,
        mm_per_px=arguments.mm_per_px,
        log=PrintedProgress().log,
        **camera_keywords(arguments),
    )
    if arguments.json:
        print(json.dumps(trained.as_json()))
    else:
        print(f"Wrote {trained.model}: {trained.chose}.")
        print(trained.figures)
        print(f"The report is {trained.report}.")
