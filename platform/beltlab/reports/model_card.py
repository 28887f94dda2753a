"""What a model version learnt from, and how it did on what it had not seen."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from statistics import fmean

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from msgspec import Struct

from beltlab.accounts.access import Access
from beltlab.badges import Badge, Style
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports import cells, links
from beltlab.reports.cells import BLANK, NO_VALUE, ReportCell
from beltlab.reports.charts.parity import ParityDot, parity
from beltlab.reports.documents import (
    Document,
    ReportColumn,
    ReportTable,
    Section,
    SectionNote,
    text_column,
)
from beltlab.reports.figures import figure
from beltlab.reports.wording import local
from beltlab.streams.models import Stream
from beltlab.streams.quantities import difference_unit_of, label_of
from estimators.learning.training import OutOfFoldFigures
from estimators.quantities import QUANTITIES

MOST_PARITY_DOTS = 1500


class TrainingSampleRow(Struct, frozen=True):
    """Some fields of a `TrainingSample`, by the same names. Whole models would slow the page."""

    result_id: int
    result__sample_id: int
    result__sample__code: str
    stream_id: int
    captured_at: datetime
    fold: int | None
    held_out: list[list[float]] | None
    """The lab's value and the estimate out of fold, for each sieve."""


def model_card(access: Access, version: ModelVersion) -> Document:
    """Describe a version. Of its samples, those of plants without access are only counted."""
    streams = access.all(Stream).select_related("plant").in_bulk()
    newest_first = version.training_samples.order_by("-captured_at", "pk")
    values = newest_first.values_list(*TrainingSampleRow.__struct_fields__)
    samples = [TrainingSampleRow(*fields) for fields in values]
    visible = [sample for sample in samples if sample.stream_id in streams]

    sections = [_validation_section(version, visible, len(samples) - len(visible), streams)]
    if visible:
        table = _samples_table(version, visible, streams)
        sections.append(Section(_("The lab revisions that it learnt from"), tables=[table]))

    plant = version.stream.plant
    title = f"{label_of(version.quantity)}, {version}"
    origin = [plant, version.stream, version.material, local(version.created_at, plant)]
    subtitle = ", ".join(str(part) for part in origin if part)
    return Document(title, subtitle, access.organisation.simulated, sections)


def _validation_section(
    version: ModelVersion,
    samples: Sequence[TrainingSampleRow],
    hidden_count: int,
    streams: Mapping[int, Stream],
) -> Section:
    stored_figures = dict(version.figures)
    rmse_by_sister = stored_figures.pop("plants_left_out", {})
    lead = _("It has no validation on record.")
    verdicts = []
    notes = []
    if stored_figures:
        figures = OutOfFoldFigures(**stored_figures)
        lead = _lead(figures, version)
        verdicts.append(_verdict_on(version))
        notes.append(SectionNote(str(figures)))
    notes += [SectionNote(text) for text in _notes(version, hidden_count)]
    notes += [SectionNote(text, is_detail=True) for text in _how_it_was_trained(version)]

    dots = _parity_dots(samples, version.stream.plant.name)
    return Section(
        _("On samples that it had not seen"),
        lead,
        verdicts=verdicts,
        notes=notes,
        charts=[parity(dots, QUANTITIES[version.quantity].unit)] if dots else [],
        tables=[_sisters_table(rmse_by_sister, streams)] if rmse_by_sister else [],
    )


def _lead(figures: OutOfFoldFigures, version: ModelVersion) -> str:
    error = figure(figures.rmse, None, difference_unit_of(QUANTITIES[version.quantity]))
    lead = _("Typically {error} off the lab, on {count} samples.")
    return lead.format(error=error, count=cells.whole(figures.samples).text)


def _verdict_on(version: ModelVersion) -> Badge:
    if version.passes:
        return Badge(Style.GOOD, _("Passed out of fold"))
    return Badge(Style.BAD, _("Did not pass out of fold"))


def _parity_dots(samples: Sequence[TrainingSampleRow], plant_name: str) -> list[ParityDot]:
    dots = []
    for sample in samples[:MOST_PARITY_DOTS]:
        link = links.sample(sample.result__sample_id)
        for lab, camera in sample.held_out or ():
            dots.append(ParityDot(plant_name, sample.result__sample__code, link, camera, lab))
    return dots[:MOST_PARITY_DOTS]


def _how_it_was_trained(version: ModelVersion) -> Iterator[str]:
    yield _("Recipe {recipe}, seed {seed}. {summary}.").format(
        recipe=version.recipe, seed=version.seed, summary=capfirst(version.summary)
    )
    if version.libraries:
        yield ", ".join(f"{name} {number}" for name, number in sorted(version.libraries.items()))


def _notes(version: ModelVersion, hidden_count: int) -> Iterator[str]:
    if version.is_foreign:
        yield _("It learnt from a file, so only samples from after its upload can score it.")
    if hidden_count:
        note = _("It also learnt from {count} results of plants in which you have no role.")
        yield note.format(count=hidden_count)


def _sisters_table(
    rmse_by_sister: Mapping[str, float], streams: Mapping[int, Stream]
) -> ReportTable:
    """Show each sister stream's RMSE. They are stored as JSON, so their ids are text."""
    rows = []
    for stream_id, rmse in rmse_by_sister.items():
        stream = streams.get(int(stream_id))
        name = f"{stream.plant}, {stream}" if stream else _("Another plant")
        rows.append([cells.words(name), cells.amount(rmse)])
    columns = [text_column(_("Stream")), ReportColumn("RMSE")]
    note = _("Each sister in turn, started from the others and a few samples of its own.")
    return ReportTable("sisters", _("Leaving a plant out"), columns, rows, note=note)


def _samples_table(
    version: ModelVersion, samples: Sequence[TrainingSampleRow], streams: Mapping[int, Stream]
) -> ReportTable:
    unit = difference_unit_of(QUANTITIES[version.quantity])
    columns = [
        text_column(_("Sample")),
        ReportColumn(_("Revision")),
        text_column(_("Plant")),
        text_column(_("Taken")),
        ReportColumn(_("Fold")),
        ReportColumn(_("Error out of fold, {unit}").format(unit=unit)),
        text_column(_("State")),
    ]
    outdated = outdated_training_samples().filter(version=version)
    changed_result_ids = set(outdated.values_list("result", flat=True))
    changed = cells.verdict(Badge(Style.BAD, _("Changed since")))

    def row(sample: TrainingSampleRow) -> list[ReportCell]:
        plant = streams[sample.stream_id].plant
        link = links.sample(sample.result__sample_id)
        error = None
        if sample.held_out:
            error = fmean(camera - lab for lab, camera in sample.held_out)
        return [
            cells.words(sample.result__sample__code, link),
            ReportCell(sample.result_id, str(sample.result_id), link),
            cells.words(plant),
            cells.moment(sample.captured_at, plant.zone),
            NO_VALUE if sample.fold is None else cells.whole(sample.fold + 1),
            cells.amount(error, signed=True),
            changed if sample.result_id in changed_result_ids else BLANK,
        ]

    return ReportTable("lessons", "", columns, samples, row)
