"""The verdict in a batch's report, and the tables that it rests on."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.translation import gettext as _

from beltlab.badges import Badge
from beltlab.products.judging import rule_on
from beltlab.products.lab_samples import LabSample
from beltlab.products.last_word import failed_limits
from beltlab.products.limits import Limit
from beltlab.products.verdict_values import LimitState
from beltlab.products.verdict_wording import state_in_words, verdict_in_words
from beltlab.products.verdicts import Judged, judge_largest
from beltlab.reports import cells, links, size_cells
from beltlab.reports.cells import ReportCell
from beltlab.reports.documents import (
    ReportColumn,
    ReportTable,
    Section,
    SectionNote,
    camera_column,
    lab_column,
    range_column,
    text_column,
)
from beltlab.reports.output import Output
from beltlab.reports.output_section import notes_on_measuring
from beltlab.reports.overview import overview_rows
from beltlab.streams.models import Batch, ProductVersion, Stream
from beltlab.streams.quantities import label_of


def with_verdict(section: Section, batch: Batch, output: Output) -> Section:
    """Add the verdict to an output's section, if the batch's product limits that quantity."""
    version = batch.product
    if version is None or version.product.quantity != output.quantity.name:
        return section
    ruling = rule_on(batch, output.total)
    verdict = ruling.verdict
    badges = _badges(batch, verdict_in_words(verdict, is_over=batch.ends_at is not None))

    notes = [SectionNote(badge.note) for badge in badges if badge.note]
    if verdict.lump:
        # The verdict's note takes the place of the one on the largest stone.
        notes[0] = notes[0]._replace(link=links.frame(verdict.lump.frame_id))
        notes += notes_on_measuring(output)
    else:
        notes += section.notes

    tables = []
    if version.limits:
        tables.append(limits_table(output, version, ruling.judged, ruling.samples))
    if ruling.samples:
        tables.append(_samples_table(output, version, ruling.samples))
    if version.largest_mm:
        tables.append(_largest_stone_table(output, version.largest_mm))
    return replace(section, verdicts=badges, notes=notes, tables=[*tables, *section.tables])


def _badges(batch: Batch, whole_batch: Badge) -> list[Badge]:
    """Give the verdict on the whole batch, and that on its latest frames if it differs.

    The overview and the alerts lead to this report, and they judge only the latest frames.
    """
    latest_frames = _verdict_on_latest_frames(batch)
    if latest_frames is None or latest_frames.words == whole_batch.words:
        return [whole_batch]
    return [
        _put_into(_("The whole batch: {verdict}"), whole_batch),
        _put_into(_("Its latest frames: {verdict}"), latest_frames),
    ]


def _verdict_on_latest_frames(batch: Batch) -> Badge | None:
    if batch.ends_at:
        return None
    for row in overview_rows(Stream.objects.filter(pk=batch.stream_id)):
        if row.verdict:
            return row.verdict
    return None


def _put_into(template: str, badge: Badge) -> Badge:
    note = template.format(verdict=badge.note) if badge.note else ""
    return Badge(badge.style, template.format(verdict=badge.words), note)


def limits_table(
    output: Output, version: ProductVersion, items: Sequence[Judged], samples: Sequence[LabSample]
) -> ReportTable:
    """Show where the output stands against each of the product's limits."""
    columns = [
        _limit_column(output),
        range_column(_("Limits, %")),
        camera_column(_("Camera, %")),
        range_column(_("90 % interval")),
        text_column(_("Verdict")),
    ]

    def row(judged: Judged) -> list[ReportCell]:
        limit = judged.limit
        badge = state_in_words(judged.state, by_lab=bool(judged.by_sample))
        if any(sample.meets(limit) is False for sample in samples):
            badge = state_in_words(LimitState.OUT, by_lab=True)
        camera_decimals = max(limit.decimals, 1)
        return [
            _limit_cell(output, limit),
            cells.between((limit.low_pct, limit.high_pct), decimals=limit.decimals),
            cells.amount(judged.value, decimals=camera_decimals),
            cells.between(judged.interval, decimals=camera_decimals),
            cells.verdict(badge),
        ]

    title = _("Against {product}").format(product=version)
    note = _("Each interval is judged rounded as its limits are written.")
    source = version.source.rstrip(".")
    if source:
        note += " " + _("Source: {source}.").format(source=source)
    return ReportTable(
        f"limits-{output.key}", title, columns, items, row, note, is_shown_whole=True
    )


def _samples_table(
    output: Output, version: ProductVersion, samples: Sequence[LabSample]
) -> ReportTable:
    """Hold each of the batch's samples against each limit that its test decides."""
    columns = [
        text_column(_("Sample")),
        text_column(_("Taken")),
        _limit_column(output),
        range_column(_("Limits, %")),
        lab_column(_("Lab, %")),
        text_column(_("Verdict")),
    ]
    rows = []
    for sample in samples:
        failed = failed_limits(sample, version.limits, version.largest_mm)
        met = [limit for limit in version.limits if sample.meets(limit)]
        for limit in sorted([*failed, *met]):
            state = LimitState.OUT if limit in failed else LimitState.IN
            row = [
                cells.words(sample.placed.code),
                cells.moment(sample.placed.at, output.stream.plant.zone),
                _limit_cell(output, limit),
                cells.between((limit.low_pct, limit.high_pct), decimals=limit.decimals),
                _found_cell(sample, limit),
                cells.verdict(state_in_words(state)),
            ]
            rows.append(row)
    return ReportTable(f"tested-{output.key}", _("The lab against the limits"), columns, rows)


def _found_cell(sample: LabSample, limit: Limit) -> ReportCell:
    found_pct = sample.found_pct(limit)
    assert found_pct
    least_pct, most_pct = found_pct
    if least_pct == most_pct:
        return cells.amount(least_pct, decimals=max(limit.decimals, 1))
    return cells.words(cells.range_of(cells.exact(least_pct), cells.exact(most_pct)).text)


def _limit_column(output: Output) -> ReportColumn:
    return text_column(_("Sieve, mm") if output.quantity.is_curve else _("Element"))


def _limit_cell(output: Output, limit: Limit) -> ReportCell:
    if limit.sieve_mm:
        return cells.exact(limit.sieve_mm)
    return cells.words(label_of(output.quantity.name))


def _largest_stone_table(output: Output, limit_mm: float) -> ReportTable:
    columns = [
        text_column(_("At most, mm")),
        camera_column(_("Camera, mm")),
        text_column(_("Verdict")),
    ]
    row = [
        cells.exact(limit_mm),
        size_cells.largest_stone(output.total.largest, limit_mm),
        cells.verdict(state_in_words(judge_largest(limit_mm, output.total))),
    ]
    note = _("The sieve size of the largest outline, which no calibration changes.")
    return ReportTable(f"largest-{output.key}", _("Largest stone"), columns, [row], note=note)
