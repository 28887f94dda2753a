"""The report on a period, or on a batch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from beltlab.accounts.models import Plant
from beltlab.estimates import totals
from beltlab.estimates.models import Span
from beltlab.estimates.summaries import NO_FRAMES, Total
from beltlab.estimates.tiling import bounds
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.products.verdicts import judge, verdict_on
from beltlab.quality.models import Comparison
from beltlab.reports import links, output_tables
from beltlab.reports.charts.curves import sieve_rows
from beltlab.reports.documents import Document, Section, Table
from beltlab.reports.output import Output, OutputPeriod, Sampled
from beltlab.reports.output_charts import charts_of
from beltlab.reports.overview import overview_rows
from beltlab.reports.wording import (
    days_in_words,
    local,
    number,
    shares_in_words,
    stone_size,
    tonnes,
    total_in_words,
)
from beltlab.streams.models import Batch, ProductVersion, Stream
from beltlab.streams.periods import Period, days_from
from beltlab.streams.quantities import label_of
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.values.answers import Interval

STEPS = {
    Span.HOUR.value: (gettext_lazy("by hour"), 62),
    Span.SHIFT.value: (gettext_lazy("by shift"), 732),
    Span.DAY.value: (gettext_lazy("by day"), 1830),
    Span.WEEK.value: (gettext_lazy("by week"), 7320),
}
"""Each in words, and the most days that a report covers in such steps."""
USUAL_DAYS = 14
AHEAD = timedelta(days=31)
"""The evidence page refuses times far in the future."""


def usual_days(plant: Plant, since: date | None, until: date | None) -> tuple[date, date]:
    until = until or max(timezone.now().astimezone(plant.zone).date(), since or date.min)
    return since or until - timedelta(USUAL_DAYS - 1), until


def on_period(
    plant: Plant,
    stream: Stream | None,
    since: date | None = None,
    until: date | None = None,
    by: str = "",
) -> Document:
    """From the start of `since` to the end of `until`, by the plant's clock."""
    since, until = usual_days(plant, since, until)
    days = (until - since).days + 1
    by = by or (Span.HOUR if days <= 2 else Span.DAY if days <= 120 else Span.WEEK)
    if days < 1:
        raise BadInput(_("The dates are the wrong way round."))
    if days > STEPS[by][1]:
        raise BadInput(
            _("A report {step} covers at most {days} days.").format(
                step=STEPS[by][0], days=STEPS[by][1]
            )
        )
    shifts = list(plant.shifts.all()) if by == Span.SHIFT else []
    if by == Span.SHIFT and not shifts:
        raise BadInput(_("This plant has no shifts. A manager can enter them in its settings."))
    streams, period = (
        [stream] if stream else list(plant.streams.all()),
        days_from(since, until, plant.zone),
    )
    for each in streams:
        each.plant = plant
    wanted = [(each, quantity) for each in streams for quantity in each.quantities]
    outputs = _gathered(wanted, period, by, totals.plant_totals(wanted, period))
    return Document(
        f"{plant}, {stream}" if stream else plant.name,
        f"{days_in_words(since, until)}, {plant.time_zone}",
        plant.organisation.simulated,
        [_section(replace(output, shifts=shifts), by) for output in outputs],
    )


def on_batch(batch: Batch) -> Document:
    stream, plant = batch.stream, batch.stream.plant
    period = batch.starts_at, batch.ends_at or max(timezone.now(), batch.starts_at)
    by = Span.HOUR if period[1] - period[0] <= timedelta(days=4) else Span.DAY
    rolled = dict(batch.rollups.values_list("quantity", "summary"))
    sums = [totals.shown(rolled.get(q, NO_FRAMES), stream, *period) for q in stream.quantities]
    sections = []
    for output in _gathered([(stream, q) for q in stream.quantities], period, by, sums, batch):
        section = _section(output, by, with_batches=False)
        sections.append(_with_verdict(section, batch, output))
    end = local(period[1], plant) + ("" if batch.ends_at else _(", still running"))
    subtitle = _("{plant}, {stream}. {start} to {end}").format(
        plant=plant, stream=stream, start=local(period[0], plant), end=end
    )
    return Document(
        _("Batch {name}").format(name=batch), subtitle, plant.organisation.simulated, sections
    )


def _with_verdict(section: Section, batch: Batch, output: Output) -> Section:
    if not batch.product or batch.product.product.quantity != output.quantity:
        return section
    verdict = verdict_on(batch, output.total)
    whole = verdict_in_words(verdict, is_over=bool(batch.ends_at))
    # The overview and the alerts lead here, and judge only the latest frames.
    running = [] if batch.ends_at else overview_rows(Stream.objects.filter(pk=batch.stream_id))
    lately = next((overview_row.verdict for overview_row in running if overview_row.verdict), None)
    verdicts = [("{}", whole)]
    if lately and lately.words != whole.words:
        verdicts = [(_("The whole batch: {}"), whole), (_("Its latest frames: {}"), lately)]
    notes = [of.format(badge.note) for of, badge in verdicts if badge.note]
    other_notes = section.notes
    note_links = section.note_links
    if verdict.lump:
        # The verdict's note takes the place of the one on the largest stone.
        other_notes = list(_notes(output))
        note_links = {notes[0]: links.frame(verdict.lump.frame_id)}
    return replace(
        section,
        verdicts=[(badge.style, of.format(badge.words)) for of, badge in verdicts],
        notes=[*notes, *other_notes],
        note_links=note_links,
        tables=[*_judged_tables(output, batch.product), *section.tables],
    )


def _judged_tables(output: Output, product: ProductVersion) -> Iterator[Table]:
    if product.limits:
        yield output_tables.limits(output, product, judge(product.limits, output.total))
    if product.largest_mm:
        yield output_tables.largest_size(output, product.largest_mm)


def _gathered(
    wanted: Sequence[tuple[Stream, str]],
    period: Period,
    by: str,
    sums: Sequence[Total],
    only: Batch | None = None,
) -> Iterator[Output]:
    """In a few queries, however many streams there are."""
    theirs = Q(stream__in={s.pk for s, _ in wanted}, quantity__in={q for _, q in wanted})
    parts, batches, samples = defaultdict(list), defaultdict(list), defaultdict(list)
    times = ("stream", "quantity", "starts_at", "ends_at", "summary")
    for pk, quantity, *part in (
        totals.during(by, period).filter(theirs).reverse().values_list(*times)
    ):
        parts[pk, quantity].append(OutputPeriod(*part))
    if by != Span.SHIFT:
        _trim(parts, wanted, period, by, is_over=not only or bool(only.ends_at))
    made = (
        totals.during(Span.BATCH, period).filter(theirs, Q(batch=only) if only else Q()).reverse()
    )
    rows = list(made.values_list(*times, "batch", "batch__name", "batch__product"))
    products = ProductVersion.objects.select_related("product").in_bulk(
        {row[-1] or 0 for row in rows}
    )
    for pk, quantity, *part, product_id in rows:
        product = products.get(product_id)
        batches[pk, quantity].append(
            OutputPeriod(*part)._replace(
                product=product if product and product.product.quantity == quantity else None
            )
        )
    compared = Comparison.objects.filter(
        theirs, captured_at__gte=period[0], captured_at__lt=period[1]
    )
    fields = (
        "pk",
        "sample__code",
        "captured_at",
        "frames",
        "sieves_mm",
        "lab",
        "estimate",
        "sample__starts_at",
        "sample__ends_at",
    )
    for pk, quantity, *sample in compared.order_by("-captured_at").values_list(
        "stream", "quantity", *fields
    ):
        samples[pk, quantity].append(Sampled(*sample))
    for (stream, quantity), total in zip(wanted, sums, strict=True):
        key = stream.pk, quantity
        yield Output(stream, quantity, period, total, parts[key], batches[key], samples[key])


def _trim(
    parts: dict[tuple[int, str], list[OutputPeriod]],
    wanted: Sequence[tuple[Stream, str]],
    period: Period,
    by: str,
    is_over: bool,
) -> None:
    """A week or an hour that reaches beyond the period is cut to it, so that the rows add up."""
    if not (wanted and parts):
        return
    edges = {bounds(by, time, wanted[0][0].plant.zone) for time in period}
    for start, end in edges:
        inside = max(start, period[0]), min(end, period[1]) if is_over else end
        if inside == (start, end) or inside[0] >= inside[1]:
            continue
        sums = totals.plant_totals(wanted, inside)
        for (stream, quantity), total in zip(wanted, sums, strict=True):
            parts[stream.pk, quantity] = [
                OutputPeriod(*inside, total) if part.starts_at == start else part
                for part in parts[stream.pk, quantity]
                if part.starts_at != start or total.frames
            ]


def _section(output: Output, by: str, with_batches: bool = True) -> Section:
    title, step = f"{output.stream}: {label_of(output.quantity)}", str(STEPS[by][0])
    if not output.total.frames:
        return Section(title, _("No frames in this time."))
    start, end = output.period
    curve = output.total.curve
    tables = [
        output_tables.periods(output, step.capitalize(), by in (Span.HOUR, Span.SHIFT)),
        *([output_tables.sieves(output, sieve_rows(curve))] if curve else []),
        *([output_tables.shapes(output, curve.shapes)] if curve else []),
        *([output_tables.batches(output)] if with_batches else []),
        output_tables.samples(output),
    ]
    note_links = _largest_note(output)
    return Section(
        title,
        _lead(output),
        links.evidence(output.stream.pk, output.quantity, start, min(end, timezone.now() + AHEAD)),
        notes=[*note_links, *_notes(output)],
        note_links=note_links,
        charts=list(charts_of(output, step)),
        tables=[table for table in tables if table.items],
    )


def _largest_note(output: Output) -> dict[str, str]:
    """Word the largest stone, if there is one, and link those words to its frame."""
    stone = output.total.largest
    if stone is None:
        return {}
    limit_mm = output.product.largest_mm if output.product else None
    note = _("Largest stone: {size}.").format(size=stone_size(stone.size_mm, limit_mm))
    return {note: links.frame(stone.frame_id)}


def _lead(output: Output) -> str:
    total = output.total
    count = total.frames - total.refused
    frames = ngettext("{count:,} frame", "{count:,} frames", count).format(count=count)
    if not count:
        return _("Every frame was refused. Open them to see why.")
    if not total.has_value:
        no_curve = _("No curve from {frames}: the belt was empty, or stood still.")
        return no_curve.format(frames=frames)
    what = total_in_words(output.quantity, total)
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


def _notes(output: Output) -> Iterator[str]:
    total, plant = output.total, output.stream.plant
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
        yield _(
            "Each shift is whole, also where it reaches beyond these dates, "
            "and frames outside the shifts are in no row."
        )
    if measured.interval is None:
        yield _("Not calibrated throughout, so there is no interval.")
    if output.is_continuous and total.coverage_pct is not None and total.coverage_pct < 99.5:
        yield _(
            "The frames cover {share:.1f} % of the time. The rest is a gap, and adds nothing."
        ).format(share=total.coverage_pct)
    if QUANTITIES[output.quantity].is_mass and output.stream.adds_up and total.flow is None:
        yield _("Tonnes need the scale and the belt's speed in the set-up, and a live camera.")
    if QUANTITIES[output.quantity].is_curve:
        yield _(
            "Frames count by the volume of their stones. The band is the 90 % interval, the bars "
            "hold nine frames in ten, and dashes mark inferred sieves. "
            "Sizes are interpolated {how}."
        ).format(how=plant.interpolation)
        if output.product and output.product.limits:
            yield _("The envelope is that of {product}.").format(product=output.product)
