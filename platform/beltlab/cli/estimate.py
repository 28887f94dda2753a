"""`beltlab estimate`: a line for each image or sample."""

import codecs
import csv
import io
import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from beltlab.cli.camera_keywords import camera_keywords
from beltlab.cli.main import showing_progress
from beltlab.cli.progress import ImageCounter
from beltlab.library.estimates import Estimate
from beltlab.library.estimation import Estimation
from beltlab.library.options import EstimateOptions
from beltlab.library.tables import Cell
from beltlab.spreadsheets import without_formula
from estimators.errors import BadInput


@showing_progress()
def run(arguments: Namespace) -> None:
    """Print every answer. An unreadable image is refused, and makes the command fail at its end."""
    if arguments.csv and arguments.json:
        raise BadInput("Give either --csv or --json.")
    options: EstimateOptions = {
        **camera_keywords(arguments),
        "by_sample": arguments.by_sample,
        "overlays": arguments.overlays,
        "masks": arguments.masks,
        "stones": arguments.stones,
        "reference": arguments.reference,
        "reference_pct": arguments.reference_pct,
        "target": arguments.target,
    }
    estimation = Estimation(
        arguments.kind, arguments.inputs, arguments.model, arguments.mm_per_px, options
    )
    with ImageCounter(len(estimation.photos)) as counter:
        estimates = counter.making_room(estimation.estimates(counter.advance))
        if arguments.csv:
            _print_table(estimates)
        else:
            for estimate in estimates:
                print(json.dumps(estimate.as_json()) if arguments.json else estimate, flush=True)
    estimation.raise_errors()


def _print_table(estimates: Iterable[Estimate[Any]]) -> None:
    # Excel knows UTF-8 only by its byte order mark.
    sys.stdout.buffer.write(codecs.BOM_UTF8)
    for index, estimate in enumerate(estimates):
        text = io.StringIO()
        writer = csv.writer(text)
        if index == 0:
            writer.writerow(estimate.COLUMNS)
        for row in estimate.rows():
            writer.writerow([_safe_for_spreadsheets(cell) for cell in row.values()])
        # As bytes, so that neither the encoding nor the ends of lines depend on the system.
        sys.stdout.buffer.write(text.getvalue().encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()


def _safe_for_spreadsheets(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return without_formula(cell)
    return cell
