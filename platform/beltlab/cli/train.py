"""`beltlab train`: from a labels file to a model file and its report."""

import json
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from beltlab.cli import examples
from beltlab.cli.main import showing_progress
from beltlab.cli.photos import KINDS, read_model, setup_for
from estimators import modelfile
from estimators.camera import Setup
from estimators.errors import BadInput
from estimators.files import write_file
from estimators.labels import LabelsFile
from estimators.mass.appearance import is_available
from estimators.models import Method, Model
from estimators.reports import page
from estimators.reports.validation import validation_report
from estimators.training import train


@dataclass(frozen=True)
class Outcome:
    model: Model
    figures: Any
    report: Iterable[str]


@showing_progress()
def run(arguments: Namespace) -> None:
    kind, out, labels = arguments.kind, arguments.out, LabelsFile(arguments.labels)
    quantity = KINDS["psd" if kind == "segmenter" else kind]
    if out.is_dir() or out.resolve() in {p.resolve() for p in labels.files()}:
        raise BadInput(f"--out {out} would overwrite a folder or the training data.")
    outcome = TRAINERS.get(kind, _amounts)(arguments, labels, _method(arguments, labels))
    report, summary = out.with_name(f"{out.name}.html"), outcome.model.summary
    html = page.document(f"{out.name}: {kind} from {labels.path.name}", outcome.report)
    write_file(out, modelfile.dumps(quantity, [outcome.model]))
    write_file(report, html)
    if arguments.json:
        files = {"model": str(out), "report": str(report)}
        print(json.dumps({**files, "chose": summary, **asdict(outcome.figures)}))
    else:
        print(f"Wrote {out}: {summary}.\n{outcome.figures}\nThe report is {report}.")


def _method(arguments: Namespace, labels: LabelsFile) -> Method:
    kind, paper = arguments.kind, arguments.recipe == "paper"
    for option, given, applies, where in (
        ("--target", arguments.target, kind in ("mass", "copper"), "mass and copper"),
        ("--model", arguments.model, kind in ("psd", "segmenter"), "psd and segmenter"),
        ("--sieves", arguments.sieves, kind == "psd", "psd"),
        ("--steps", arguments.steps, kind == "segmenter", "segmenter"),
        ("--recipe paper", paper, kind not in ("psd", "segmenter"), "mass, copper and particles"),
        ("--augment", arguments.augment, kind == "particles" and paper, "the paper's particles"),
        (
            "--grid-search",
            arguments.grid_search,
            kind == "particles" and paper,
            "the paper's particles",
        ),
    ):
        if given and not applies:
            raise BadInput(f"{option} is only for {where}.")
    start = read_model("psd", arguments.model).method.setup if arguments.model else Setup()
    scales = {photo.mm_per_px for photo in labels.photos}
    setup = setup_for(arguments, labels.photos[0] if len(scales) == 1 else None, start)
    if kind == "mass" and not paper and not arguments.no_pretrained and is_available():
        setup = replace(setup, pretrained=True)
    own = kind in KINDS and arguments.target == KINDS[kind].column
    target = None if own else arguments.target
    return Method(
        arguments.recipe, setup, target, arguments.seed, arguments.augment, arguments.grid_search
    )


def _amounts(arguments: Namespace, labels: LabelsFile, method: Method) -> Outcome:
    quantity = KINDS[arguments.kind]
    limits = (-float("inf"), float("inf")) if method.target else (0, quantity.at_most)
    truths = labels.amounts(method.target or quantity.column, limits)
    rows = examples.measure_rows(arguments, method, labels, truths)
    usable = examples.learnable(quantity, method, rows)
    trained = train(quantity.estimator, [row.example for row in usable], method)
    report = list(validation_report(trained, [row.example for row in usable]))
    if method.recipe == "paper" and quantity.name == "mass":
        from estimators.reports import mass

        report += mass.paper_report([row.example for row in usable], method.seed)
    elif method.recipe == "paper":
        from estimators.reports import copper

        defects = labels.texts("defect") or [""] * len(labels.photos)
        defective = [defects[row.index].lower() not in ("", "none") for row in rows]
        report += copper.paper_report([row.example for row in rows], defective, method.seed)
    return Outcome(trained.model, trained.figures, report)


def _curves(arguments: Namespace, labels: LabelsFile, method: Method) -> Outcome:
    from estimators.psd.model import CurveModel

    rows = examples.measure_rows(arguments, method, labels, examples.sample_curves(labels))
    samples = examples.by_sample(examples.learnable(KINDS["psd"], method, rows))
    trained = train(KINDS["psd"].estimator, samples, method)
    assert isinstance(trained.model, CurveModel)
    model = trained.model.on_sieves(arguments.sieves or ())
    return Outcome(model, trained.figures, validation_report(trained, samples))


def _particles(arguments: Namespace, labels: LabelsFile, method: Method) -> Outcome:
    from estimators.particles.training import train_particles
    from estimators.reports.particles import particles_report

    sieves, masses = (labels.amounts(name, (0, 1e9)) for name in ("retained_on_mm", "mass_g"))
    known = [None if sieve is None else mass for sieve, mass in zip(sieves, masses, strict=True)]
    rows = examples.measure_rows(arguments, method, labels, known)
    stones = [replace(row.example, retained_on_mm=sieves[row.index] or 0.0) for row in rows]
    trained = train_particles(stones, method)
    return Outcome(trained.model, trained.figures, particles_report(trained))


def _segmenter(arguments: Namespace, labels: LabelsFile, method: Method) -> Outcome:
    from estimators.psd.model import CurveModel
    from estimators.psd.outlining.finetuning import STEPS, fine_tune

    photos, groups = examples.outlined(labels, method.setup), [p.sample for p in labels.photos]
    start, steps = method.setup.outline_weights, arguments.steps or STEPS
    weights, figures = fine_tune(photos, groups, start, steps, method.seed)
    setup = replace(method.setup, outline_weights=weights, sam=False)
    by_sam = labels.paths("mask").count(None)
    summary = f"outlines fine-tuned on {len(photos) - figures.tested} photos"
    summary += f"; {by_sam} of all {len(photos)} are model-labelled by SAM" if by_sam else ""
    model = CurveModel(method=Method(setup=setup), summary=summary)
    return Outcome(model, figures, [page.paragraph(f"{summary.capitalize()}. {figures}")])


TRAINERS = {"psd": _curves, "particles": _particles, "segmenter": _segmenter}
