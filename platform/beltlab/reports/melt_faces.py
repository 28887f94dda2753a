"""The single faces of a melt, whose mean can hide how much they differ."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.translation import gettext as _

from beltlab.reports import cells, links
from beltlab.reports.charts.faces import FaceValue, faces_chart
from beltlab.reports.documents import Section, SectionNote
from beltlab.reports.output import Output
from beltlab.reports.output_charts import lab_figures
from beltlab.reports.output_figures import Level, grade_of
from beltlab.streams.quantities import figure_label_of
from estimators.values.answers import AmountAnswer

MOST_FACES = 40
"""A batch with more frames is no melt of hand-cut faces, and keeps its charts over time."""


def with_faces(section: Section, output: Output) -> Section:
    """Show each face of a batch of a content, in the place of the charts over time."""
    if not output.quantity.is_content or output.total.frames > MOST_FACES:
        return section
    faces = _faces_of(output)
    if not faces:
        return section
    label = figure_label_of(output.quantity.name)
    limits = output.product.limits if output.product else ()
    chart = faces_chart(label, faces, lab_figures(output), limits)
    return replace(section, charts=[chart], notes=[*_note_on_spread(output, faces), *section.notes])


def _faces_of(output: Output) -> list[FaceValue]:
    """List them, or none if there are too many. The roll-ups may not have counted all yet."""
    start, end = output.period
    estimates = output.stream.estimates.filter(
        quantity=output.quantity.name, of_record=True, captured_at__gte=start, captured_at__lt=end
    )
    rows = estimates.order_by("captured_at", "pk").values_list("frame", "captured_at", "answer")
    rows = rows[: MOST_FACES + 1]
    if len(rows) > MOST_FACES:
        return []

    grade = grade_of(output.product)
    faces = []
    for frame_id, captured_at, answer in rows:
        if not isinstance(answer, AmountAnswer):
            continue
        face = FaceValue(
            when=cells.moment(captured_at, output.stream.plant.zone).text,
            value=answer.value,
            interval=answer.interval,
            words=str(Level(answer.value, answer.interval, output.quantity.unit, grade)),
            link=links.frame(frame_id),
        )
        faces.append(face)
    return faces


def _note_on_spread(output: Output, faces: Sequence[FaceValue]) -> list[SectionNote]:
    if len(faces) < 2:
        return []
    lowest = min(faces, key=lambda face: face.value)
    highest = max(faces, key=lambda face: face.value)
    text = _("Its {count} faces read from {lowest} to {highest}.")
    return [SectionNote(text.format(count=len(faces), lowest=lowest.words, highest=highest.words))]
