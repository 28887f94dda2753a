"""A stream's output as a section of a report: its lead, its notes, and which tables it has."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from beltlab.estimates.models import Span
from beltlab.products.verdict_values import LimitState
from beltlab.products.verdict_wording import headline_of
from beltlab.reports import cells, curve_tables, links, output_tables, scale_tables
from beltlab.reports.documents import BatchLink, Fact, ReportTable, Section, SectionNote
from beltlab.reports.number_formats import number, tonnes
from beltlab.reports.output import Output
from beltlab.reports.output_charts import charts_of
from beltlab.reports.output_figures import figure_in_words, flow_level
from beltlab.reports.remainder import with_remainder
from beltlab.reports.scale_tables import FULL_COVERAGE_PCT
from beltlab.reports.shift_totals import by_named_shift
from beltlab.reports.wording import (
    shares_in_words,
    stone_size,
    time_in_whole_percent,
    time_in_words,
    total_in_words,
)
from beltlab.streams.quantities import label_of

MOST_LINKED_BATCHES = 7
MOST_LINKED_AHEAD = timedelta(days=31)
"""The evidence page refuses times far in the future."""


def section_of(output: Output, span: str, step_in_words: str, with_batches: bool) -> Section:
    """Lay out an output whose parts are as long as `span`."""
    title = f"{output.stream}: {label_of(output.quantity.name)}"
    batches = _batch_links(output) if with_batches else []
    if output.total.is_blank:
        # The lab may still have judged a batch.
        tables = [output_tables.batches(output)] if with_batches and output.batches else []
        return Section(title, _("No frames in this time."), tables=tables, batches=batches)
    start, end = output.period
    end = min(end, timezone.now() + MOST_LINKED_AHEAD)
    with_clock = span in (Span.HOUR, Span.SHIFT)
    return Section(
        title,
        lead=_lead(output),
        link=links.evidence(output.stream.pk, output.quantity.name, start, end),
        facts=list(_facts(output, with_batches)),
        notes=_note_on_largest_stone(output) + notes_on_measuring(output),
        charts=charts_of(output, step_in_words, with_clock),
        batches=batches,
        tables=_tables(output, step_in_words, with_clock, with_batches),
    )


def _tables(
    output: Output, step_in_words: str, with_clock: bool, with_batches: bool
) -> list[ReportTable]:
    by_period = output_tables.periods(output, capfirst(step_in_words), with_clock)
    if output.shifts:
        outside = _("Outside the shifts")
        by_period = with_remainder(by_period, output, output.addends_of_parts, _("Shift"), outside)
    tables = [by_period]
    scale = output.total.scale
    if scale and output.quantity.is_curve:
        tables.append(scale_tables.size_classes(output.key, scale))
    curve = output.total.curve
    if curve:
        tables.append(curve_tables.sieves(output.key, curve))
        tables.append(curve_tables.shapes(output.key, curve))
    if with_batches and output.batches:
        tables.append(_batches_table(output))
    tables.append(output_tables.samples(output))
    if output.shifts:
        tables.append(by_named_shift(output))
    return [table for table in tables if table.items]


def _batches_table(output: Output) -> ReportTable:
    table = output_tables.batches(output)
    cut_names = [batch.batch_name for batch in output.batches if batch.inside]
    notes = []
    if cut_names:
        note = _("Counted only as far as it lies in this period, but judged whole: {names}.")
        notes.append(note.format(names="; ".join(cut_names)))
    if output.quantity.is_content:
        notes.append(_("The spread is the standard deviation between a melt's faces, in points."))
    table = replace(table, note=" ".join(notes))
    addends = [batch.addends() for batch in output.batches]
    return with_remainder(table, output, addends, _("Batch"), _("Outside the batches"))


def _batch_links(output: Output) -> list[BatchLink]:
    batch_links = []
    for batch in output.batches[:MOST_LINKED_BATCHES]:
        if batch.product and batch.verdict:
            verdict = headline_of(batch.verdict, is_over=batch.ends_at is not None)
            batch_links.append(BatchLink(batch.batch_name, verdict, output.link_to(batch)))
    return batch_links


def _lead(output: Output) -> str:
    total = output.total
    count = total.frames - total.refused
    if not total.frames:
        return _("No frames in this time.")
    if not count:
        return _("Every frame was refused. Open them to see why.")
    if not total.has_value:
        lead = ngettext(
            "No curve from {count} frame: the belt was empty, or stood still.",
            "No curve from {count} frames: the belt was empty, or stood still.",
            count,
        )
        return lead.format(count=cells.whole(count).text)
    what = total_in_words(output.quantity.name, total) if total.flow else figure_in_words(output)
    lead = ngettext("{what}, from {count} frame.", "{what}, from {count} frames.", count)
    return lead.format(what=what, count=cells.whole(count).text)


def _facts(output: Output, with_batches: bool) -> Iterator[Fact]:
    total = output.total
    if total.flow:
        yield Fact(_("Flow"), str(flow_level(total.flow)))
    if total.scale:
        yield Fact(_("Belt scale"), tonnes(total.scale.tonnes))
        yield Fact(_("Mean rate"), f"{number(total.scale.t_per_h)} t/h")
    if total.largest:
        link = links.frame(total.largest.frame_id)
        yield Fact(_("Largest stone"), _size_of_largest_stone(output), link)
    if output.is_continuous and total.time:
        running_pct, *_others = time_in_whole_percent(total.time)
        yield Fact(_("Seen running"), _("{share} % of the time").format(share=running_pct))
    verdicts = [batch.verdict for batch in output.batches if batch.product and batch.verdict]
    if with_batches and verdicts:
        out = sum(verdict.outcome == LimitState.OUT for verdict in verdicts)
        text = _("{part} of {whole}").format(part=out, whole=len(verdicts))
        yield Fact(_("Batches out of limits"), text)


def _size_of_largest_stone(output: Output) -> str:
    assert output.total.largest
    limit_mm = output.product.largest_mm if output.product else None
    return stone_size(output.total.largest.size_mm, limit_mm)


def _note_on_largest_stone(output: Output) -> list[SectionNote]:
    stone = output.total.largest
    if stone is None:
        return []
    text = _("Largest stone: {size}.").format(size=_size_of_largest_stone(output))
    return [SectionNote(text, links.frame(stone.frame_id), is_detail=True)]


def notes_on_measuring(output: Output) -> list[SectionNote]:
    """Say what the figures leave out, and what they rest on."""
    on_signals = [SectionNote(text) for text in scale_tables.notes_on_signals(output.total)]
    if not output.total.has_value:
        return on_signals
    notes = [SectionNote(text) for text in _what_is_lacking(output)] + on_signals
    return notes + [SectionNote(text, is_detail=True) for text in _how_it_is_known(output)]


def _what_is_lacking(output: Output) -> Iterator[str]:
    total = output.total
    if total.refused:
        yield _("Refused, and left out: {refused} of {frames} frames.").format(
            refused=cells.whole(total.refused).text, frames=cells.whole(total.frames).text
        )
    if not _is_calibrated(output):
        yield _("Not calibrated throughout, so nobody knows how far off it may be.")
    elif total.flow and total.flow.tonnes_interval is None:
        yield _("Too little of the belt was measured to say how far off the tonnes may be.")
    has_gaps = total.coverage_pct is not None and total.coverage_pct < FULL_COVERAGE_PCT
    if output.is_continuous and has_gaps:
        yield _(
            "The frames cover {share} % of the time. The rest is a gap, and adds nothing."
        ).format(share=cells.amount(total.coverage_pct, decimals=1).text)
    if output.quantity.is_mass and output.stream.is_belt and total.flow is None:
        yield _("Tonnes need the scale and the belt's speed in the set-up, and a live camera.")


def _is_calibrated(output: Output) -> bool:
    measured = output.total.curve or output.total.amount
    return measured is not None and measured.interval is not None


def _how_it_is_known(output: Output) -> Iterator[str]:
    total = output.total
    if _is_calibrated(output):
        yield _(
            "Nine times in ten, a period's true figure lies within the ± and the blue band. "
            "A single sample may lie outside, since the material varies."
        )
    if total.curve and total.curve.loaded_pct:
        yield _("Of the load's area: {shares}.").format(shares=shares_in_words(total.curve))
    if output.shifts:
        yield _("A shift counts, whole, for the day on which it starts.")
    if output.is_continuous and total.time:
        yield time_in_words(total.time)
    if output.quantity.is_curve:
        yield _("D50 is the size that half of the mass is finer than.")
        if total.scale and total.scale.weights_curve:
            text = _(
                "Frames count by the belt scale's tonnes. The bars hold nine frames in ten, and "
                "dashes mark sieves finer than the camera sees. Sizes are interpolated {how}."
            )
        else:
            text = _(
                "Frames count by the volume of their stones. The bars hold nine frames in ten, and "
                "dashes mark sieves finer than the camera sees. Sizes are interpolated {how}."
            )
        yield text.format(how=output.stream.plant.interpolation)
        if output.product and output.product.limits:
            yield _("The envelope is that of {product}.").format(product=output.product)
