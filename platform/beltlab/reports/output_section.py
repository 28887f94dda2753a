"""A stream's output as a section of a report: its lead, its notes, and which tables it has."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from beltlab.estimates.models import Span
from beltlab.reports import curve_tables, links, output_tables
from beltlab.reports.documents import ReportTable, Section, SectionNote
from beltlab.reports.number_formats import number, tonnes
from beltlab.reports.output import Output
from beltlab.reports.output_charts import charts_of
from beltlab.reports.remainder import with_remainder
from beltlab.reports.wording import shares_in_words, stone_size, time_in_words, total_in_words
from beltlab.streams.quantities import label_of
from estimators.values.answers import Interval

MOST_LINKED_AHEAD = timedelta(days=31)
"""The evidence page refuses times far in the future."""
FULL_COVERAGE_PCT = 99.5
"""From here on, the gaps are not worth a note."""


def section_of(output: Output, span: str, step_in_words: str, with_batches: bool) -> Section:
    """Lay out an output whose parts are as long as `span`."""
    title = f"{output.stream}: {label_of(output.quantity.name)}"
    if not output.total.frames:
        # The lab may still have judged a batch.
        tables = [output_tables.batches(output)] if with_batches and output.batches else []
        return Section(title, _("No frames in this time."), tables=tables)
    start, end = output.period
    end = min(end, timezone.now() + MOST_LINKED_AHEAD)
    return Section(
        title,
        lead=_lead(output),
        link=links.evidence(output.stream.pk, output.quantity.name, start, end),
        notes=_note_on_largest_stone(output) + notes_on_measuring(output),
        charts=charts_of(output, step_in_words),
        tables=_tables(output, span, step_in_words, with_batches),
    )


def _tables(output: Output, span: str, step_in_words: str, with_batches: bool) -> list[ReportTable]:
    with_clock = span in (Span.HOUR, Span.SHIFT)
    by_period = output_tables.periods(output, step_in_words.capitalize(), with_clock)
    if output.shifts:
        by_period = with_remainder(by_period, output, _("Shift"), _("Outside the shifts"))
    tables = [by_period]
    curve = output.total.curve
    if curve:
        tables.append(curve_tables.sieves(output.key, curve))
        tables.append(curve_tables.shapes(output.key, curve))
    if with_batches and output.batches:
        tables.append(_batches_table(output))
    tables.append(output_tables.samples(output))
    return [table for table in tables if table.items]


def _batches_table(output: Output) -> ReportTable:
    table = output_tables.batches(output)
    cut_names = [batch.batch_name for batch in output.batches if batch.inside]
    if cut_names:
        note = _("Counted only as far as it lies in this period, but judged whole: {names}.")
        table = replace(table, note=note.format(names="; ".join(cut_names)))
    return with_remainder(table, output, _("Batch"), _("Outside the batches"))


def _lead(output: Output) -> str:
    total = output.total
    count = total.frames - total.refused
    if not count:
        return _("Every frame was refused. Open them to see why.")
    frames = ngettext("{count:,} frame", "{count:,} frames", count).format(count=count)
    if not total.has_value:
        no_curve = _("No curve from {frames}: the belt was empty, or stood still.")
        return no_curve.format(frames=frames)
    what = total_in_words(output.quantity.name, total)
    if total.flow:
        what = _with_interval(what, total.flow.tonnes_interval, tonnes)
        return _("{what}, at {flow} kg/h, from {frames}.").format(
            what=what, flow=number(total.flow.kg_per_h), frames=frames
        )
    if total.amount:
        what = _with_interval(what, total.amount.interval, number)
    return _("{what}, from {frames}.").format(what=what, frames=frames)


def _with_interval(what: str, interval: Interval | None, in_words: Callable[[float], str]) -> str:
    if interval is None:
        return what
    low, high = interval
    return _("{what} (90 % interval {low} to {high})").format(
        what=what, low=in_words(low), high=in_words(high)
    )


def _note_on_largest_stone(output: Output) -> list[SectionNote]:
    stone = output.total.largest
    if stone is None:
        return []
    limit_mm = output.product.largest_mm if output.product else None
    text = _("Largest stone: {size}.").format(size=stone_size(stone.size_mm, limit_mm))
    return [SectionNote(text, links.frame(stone.frame_id))]


def notes_on_measuring(output: Output) -> list[SectionNote]:
    """Say what the figures rest on, and what they leave out."""
    return [SectionNote(text) for text in _sentences_on_measuring(output)]


def _sentences_on_measuring(output: Output) -> Iterator[str]:
    total = output.total
    measured = total.curve or total.amount
    if measured is None:
        return
    if total.curve and total.curve.loaded_pct:
        yield _("Of the load's area: {shares}.").format(shares=shares_in_words(total.curve))
    if total.refused:
        yield _("Refused, and left out: {refused:,} of {frames:,} frames.").format(
            refused=total.refused, frames=total.frames
        )
    if output.shifts:
        yield _("A shift counts, whole, for the day on which it starts.")
    if measured.interval is None:
        yield _("Not calibrated throughout, so there is no interval.")
    elif total.flow and total.flow.tonnes_interval is None:
        yield _("Too little of the belt was measured to give the tonnes an interval.")
    if output.is_continuous and total.time:
        yield time_in_words(total.time)
    has_gaps = total.coverage_pct is not None and total.coverage_pct < FULL_COVERAGE_PCT
    if output.is_continuous and has_gaps:
        yield _(
            "The frames cover {share:.1f} % of the time. The rest is a gap, and adds nothing."
        ).format(share=total.coverage_pct)
    if output.quantity.is_mass and output.stream.is_belt and total.flow is None:
        yield _("Tonnes need the scale and the belt's speed in the set-up, and a live camera.")
    if output.quantity.is_curve:
        yield _(
            "Frames count by the volume of their stones. The band is the 90 % interval, the bars "
            "hold nine frames in ten, and dashes mark inferred sieves. "
            "Sizes are interpolated {how}."
        ).format(how=output.stream.plant.interpolation)
        if output.product and output.product.limits:
            yield _("The envelope is that of {product}.").format(product=output.product)
