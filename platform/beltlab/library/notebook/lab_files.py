"""A lab file's doubts and problems, and then its curves and results."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from beltlab.lab_reader.results import Reading
from beltlab.library.notebook import markup
from beltlab.library.notebook.charts import MOST_NAMED_CURVES, chart_picture
from beltlab.reports.charts.curves import lab_curves

if TYPE_CHECKING:
    from beltlab.library.lab_files import LabFile


def lab_file_html(file: "LabFile", readings: Sequence[Reading]) -> str:
    pieces = [
        markup.paragraphs([f"Unsure: {text}" for text in file.unsure]),
        markup.paragraphs([f"Problem: {problem}" for problem in file.problems]),
        markup.paragraphs([f"Left out: {problem}" for problem in file.left_out]),
        markup.paragraphs(file.notes),
    ]
    curves = {}
    rows = []
    for reading in readings:
        name = f"{reading.sample}, {reading.test}" if reading.test else reading.sample
        rows.append([name, str(reading), reading.invalid and f"Invalid: {reading.invalid}"])
        if reading.curve and not reading.invalid:
            curves[name] = reading.curve

    if curves:
        shown = dict(islice(curves.items(), MOST_NAMED_CURVES))
        pieces.append(chart_picture(lab_curves(shown)))
        if len(curves) > MOST_NAMED_CURVES:
            note = f"The first {MOST_NAMED_CURVES} of {len(curves):,} curves."
            pieces.append(markup.paragraph(note))
    pieces.append(markup.table(["Sample", "Result", ""], rows))
    return markup.block(file.path.name, pieces)
