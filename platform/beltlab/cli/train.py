"""`beltlab train`: from a labels file to a model file and its report."""

import json
from argparse import Namespace
from dataclasses import asdict, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from beltlab.cli.main import showing_progress
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.coco import labels_from_coco
from estimators.files.disk import write_file
from estimators.files.labels import LabelsFile
from estimators.files.photos import read_model
from estimators.learning.from_labels import TrainingRequest, train_from_labels
from estimators.psd.quantity import PSD
from estimators.reports import page


@showing_progress()
def run(arguments: Namespace) -> None:
    kind, out, given = arguments.kind, arguments.out, vars(arguments)
    if arguments.model and kind not in (PSD.name, "segmenter"):
        raise BadInput("--model is only for psd and segmenter.")
    start = read_model(PSD.name, arguments.model).method.setup if arguments.model else None
    options = {
        field.name: given[field.name] for field in fields(TrainingRequest) if field.name in given
    }
    order = TrainingRequest(**options, start=start, camera=given)
    with TemporaryDirectory() as scratch:
        is_coco = arguments.labels.suffix.lower() == ".json"
        labels = LabelsFile(
            labels_from_coco(arguments.labels, Path(scratch)) if is_coco else arguments.labels
        )
        read = {path.resolve() for path in (arguments.labels, *labels.files())}
        if out.is_dir() or out.resolve() in read:
            raise BadInput(f"--out {out} would overwrite a folder or the training data.")
        outcome = train_from_labels(order, labels)
    report, summary = out.with_name(f"{out.name}.html"), outcome.model.summary
    html = page.document(f"{out.name}: {kind} from {arguments.labels.name}", outcome.report)
    write_file(out, modelfile.dumps(order.quantity, [outcome.model]))
    write_file(report, html)
    if arguments.json:
        files = {"model": str(out), "report": str(report)}
        print(json.dumps({**files, "chose": summary, **asdict(outcome.figures)}))
    else:
        print(f"Wrote {out}: {summary}.\n{outcome.figures}\nThe report is {report}.")
