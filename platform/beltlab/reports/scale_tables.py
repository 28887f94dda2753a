"""What a belt scale adds to a report: its tonnes beside each period, and by size class."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import PeriodSummary, ScaleSummary, SizeClass, Total
from beltlab.reports import cells
from beltlab.reports.cells import BLANK, NO_VALUE, ReportCell
from beltlab.reports.documents import (
    ReportColumn,
    ReportTable,
    camera_column,
    range_column,
    text_column,
)
from beltlab.reports.number_formats import decimals_of_tonnes, plain, tonnes

FULL_COVERAGE_PCT = 99.5
"""From here on, the gaps are not worth a note."""
LEAST_NOTED_SHARE = 0.005


def scale_columns(whole: PeriodSummary) -> list[ReportColumn]:
    if whole.scale is None:
        return []
    return [ReportColumn(_("Belt scale, t")), ReportColumn("t/h")]


def scale_cells(whole: PeriodSummary, part: PeriodSummary) -> list[ReportCell]:
    if whole.scale is None:
        return []
    if part.scale is None:
        return [NO_VALUE, NO_VALUE]
    return [cells.in_tonnes(part.scale.tonnes), cells.amount(part.scale.t_per_h)]


def size_classes(output_key: str, scale: ScaleSummary) -> ReportTable:
    """Show the classes that hold anything, and what was not sized. They add up to the total."""
    columns = [
        text_column(_("Size class, mm")),
        camera_column(_("Tonnes")),
        range_column(_("90 % interval")),
        ReportColumn(_("Share, %")),
    ]

    # All are rounded alike, so that the column adds up and each interval holds its value.
    decimals = decimals_of_tonnes(scale.tonnes) + 1

    def mass(part_tonnes: float) -> ReportCell:
        return cells.amount(part_tonnes, decimals=decimals)

    def share(part_tonnes: float) -> ReportCell:
        if scale.tonnes <= 0:
            return NO_VALUE
        return cells.amount(100 * part_tonnes / scale.tonnes, decimals=1)

    def row(item: SizeClass | None) -> list[ReportCell]:
        if item is None:
            rest = scale.not_sized_tonnes or 0
            return [cells.words(_("Not sized")), mass(rest), BLANK, share(rest)]
        return [
            cells.words(_class_in_words(item)),
            mass(item.tonnes),
            cells.between(item.tonnes_interval, decimals=decimals),
            share(item.tonnes),
        ]

    filled = [each for each in scale.size_classes if each.tonnes or _may_hold_any(each)]
    return ReportTable(
        f"classes-{output_key}",
        _("Tonnes by size class"),
        columns,
        [*filled, None],
        row,
        note=_(
            "The belt scale's tonnes, divided by the camera. The scale's own error comes on top."
        ),
        total=[cells.words(_("Total")), mass(scale.tonnes), BLANK, share(scale.tonnes)],
        is_shown_whole=True,
    )


def _may_hold_any(size_class: SizeClass) -> bool:
    return size_class.tonnes_interval is not None and any(size_class.tonnes_interval)


def _class_in_words(size_class: SizeClass) -> str:
    if size_class.to_mm is None:
        return f"> {plain(size_class.from_mm)}"
    if not size_class.from_mm:
        return f"< {plain(size_class.to_mm)}"
    return _("{low} to {high}").format(low=plain(size_class.from_mm), high=plain(size_class.to_mm))


def notes_on_signals(total: Total) -> Iterator[str]:
    """Say what the belt scale's figures lack, and where the camera contradicts the plant."""
    if total.time and total.time.disputed_pct >= 1:
        yield _(
            "For {share} % of the time, the camera and the plant's signals disagreed on whether "
            "or how fast the belt ran. Check the signals, and the scale in the set-up."
        ).format(share=cells.whole(total.time.disputed_pct).text)
    scale = total.scale
    if scale is None or total.scale_coverage_pct is None:
        return
    if total.scale_coverage_pct < FULL_COVERAGE_PCT:
        yield _(
            "The belt scale covers {share} % of the time. The rest is a gap, and adds no tonnes."
        ).format(share=cells.amount(total.scale_coverage_pct, decimals=1).text)
    if scale.not_sized_tonnes and scale.not_sized_tonnes > LEAST_NOTED_SHARE * abs(scale.tonnes):
        yield _("Not sized: {mass} passed while no usable frame stood for it.").format(
            mass=tonnes(scale.not_sized_tonnes)
        )
    if total.curve and not scale.weights_curve:
        yield _(
            "The belt scale weighed only a part of what the frames show, so the curve is "
            "weighted by volume."
        )
