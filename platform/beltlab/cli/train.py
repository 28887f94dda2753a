"""`beltlab train`: from a labels file to a model file and its report."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from beltlab.cli.main import showing_progress
from beltlab.cli.progress import PrintedProgress
from beltlab.reports.training_report import training_report_html
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.disk import write_file
from estimators.files.exports.conversion import labels_from_path
from estimators.files.labels import LabelsFile
from estimators.files.photos import read_model
from estimators.learning.from_labels import train_from_labels
from estimators.learning.request import SEGMENTER, TrainingRequest
from estimators.psd.quantity import PSD


@showing_progress()
def run(arguments: Namespace) -> None:
    request = _request_from(arguments)
    out: Path = arguments.out
    with TemporaryDirectory() as scratch:
        labels = _read_labels(arguments.labels, Path(scratch))
        inputs = {path.resolve() for path in (arguments.labels, *labels.files())}
        if out.is_dir() or out.resolve() in inputs:
            raise BadInput(f"--out {out} would overwrite a folder or the training data.")
        result = train_from_labels(request, labels, PrintedProgress())

    report = out.with_name(f"{out.name}.html")
    if not settings.configured:
        # The report's templates and charts read Django's settings, but need none of a site's.
        settings.configure(USE_I18N=False)
    title = f"{out.name}: {request.kind} from {arguments.labels.name}"
    html = training_report_html(title, result.report)
    write_file(out, modelfile.dumps(request.quantity, [result.model]))
    write_file(report, html)
    summary = result.model.summary
    if arguments.json:
        written = {"model": str(out), "report": str(report), "chose": summary}
        print(json.dumps(written | asdict(result.figures)))
    else:
        print(f"Wrote {out}: {summary}.\n{result.figures}\nThe report is {report}.")


def _request_from(arguments: Namespace) -> TrainingRequest:
    start = None
    if arguments.model:
        if arguments.kind not in (PSD.name, SEGMENTER):
            raise BadInput("--model is only for psd and segmenter.")
        start = read_model(PSD.name, arguments.model).method.setup
    return TrainingRequest(
        kind=arguments.kind,
        recipe=arguments.recipe,
        seed=arguments.seed,
        steps=arguments.steps,
        augment=arguments.augment,
        grid_search=arguments.grid_search,
        no_pretrained=arguments.no_pretrained,
        target=arguments.target,
        sieves=arguments.sieves,
        start=start,
        camera=vars(arguments),
    )


def _read_labels(path: Path, scratch: Path) -> LabelsFile:
    """Read a labels file. Exported outlines are first turned into one, in `scratch`."""
    if path.suffix.lower() == ".json" or path.is_dir():
        return LabelsFile(labels_from_path(path, scratch, PrintedProgress().log))
    return LabelsFile(path)
