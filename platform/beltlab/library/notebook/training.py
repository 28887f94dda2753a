"""A training's report, without the styles of its file, which would change the whole notebook."""

from collections.abc import Iterator, Sequence

from beltlab.library.notebook import markup
from beltlab.library.notebook.charts import chart_picture
from beltlab.reports.training_report import section_of
from estimators.imaging.drawing import ANNOTATED_SIDES_PX, picture
from estimators.reports.content import ReportPart


def training_html(title: str, parts: Sequence[ReportPart], log: Sequence[str]) -> str:
    pieces = [piece for part in parts for piece in _pieces_of(part)]
    if log:
        pieces += [markup.heading("While training"), markup.paragraphs(log)]
    return markup.block(title, pieces)


def _pieces_of(part: ReportPart) -> Iterator[str]:
    section = section_of(part)
    if section.title:
        yield markup.heading(section.title)
    yield markup.paragraphs(part.paragraphs)
    for chart in section.charts:
        yield markup.paragraph(chart.title)
        yield chart_picture(chart)
    for illustration in part.illustrations:
        jpeg = picture(illustration.image, min(ANNOTATED_SIDES_PX))
        yield markup.picture(jpeg, "image/jpeg", illustration.description)
    for table in section.tables:
        rows = [[cell.text for cell in row] for row in table.rows()]
        yield markup.table([column.name for column in table.columns], rows)
