"""Every quantity at every site against the lab, at a glance."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db.models import Q, QuerySet

from beltlab.badges import Badge, Style
from beltlab.lab.models import SAMPLE_BY_SCALE
from beltlab.quality.agreement import points_of, sentence_of
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.reports import links
from beltlab.reports.charts.errors import DECIMALS
from beltlab.reports.charts.parity import SITE_MARKS, ParityDot, SiteMark, parity
from beltlab.reports.charts.parts import Chart
from beltlab.reports.validation_samples import ComparisonRow
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity

DRAWN_SAMPLES = 20
"""The newest of each site."""
CHART_HEIGHT_PX = 270
WORST_FIRST = (Style.BAD, Style.OPEN, Style.GOOD)


class Site(NamedTuple):
    """One stream's standing with the lab, as the overview has it."""

    stream: Stream
    name: str
    trust: Badge
    closeness: str
    link: str
    agrees_with_lab: bool
    mark: SiteMark | None = None
    """Only the first few sites of a quantity are drawn."""


@dataclass(frozen=True)
class QuantitySummary:
    quantity: Quantity
    sites: Sequence[Site]
    """The least trusted first."""
    chart: Chart | None
    has_samples: bool

    @property
    def drawn_sites(self) -> Sequence[Site]:
        return self.sites[: len(SITE_MARKS)]

    @property
    def further_sites(self) -> Sequence[Site]:
        return self.sites[len(SITE_MARKS) :]


@dataclass(frozen=True)
class LabSummary:
    quantities: Sequence[QuantitySummary]
    cameras: int
    agreeing: int
    """The cameras that agree with the lab on all that they measure."""


def lab_summary(streams: QuerySet[Stream]) -> LabSummary:
    """Sum up each quantity that the streams measure, in three queries for any number of them."""
    listed = list(streams.select_related("plant"))
    sites_by_quantity = _sites_by_quantity(listed)
    rows = _newest_comparisons(sites_by_quantity)
    summaries = []
    doubted = set()
    for name, sites in sites_by_quantity.items():
        summaries.append(_summary_of(QUANTITIES[name], sites, rows))
        doubted |= {site.stream.pk for site in sites if not site.agrees_with_lab}
    return LabSummary(summaries, cameras=len(listed), agreeing=len(listed) - len(doubted))


def _sites_by_quantity(streams: Sequence[Stream]) -> dict[str, list[Site]]:
    stored = StreamStatus.objects.filter(stream__in=streams)
    statuses = {(status.stream_id, status.quantity): status for status in stored}
    sites_by_quantity = {}
    for quantity in QUANTITIES:
        measuring = [stream for stream in streams if quantity in stream.quantities]
        plant_ids = [stream.plant_id for stream in measuring]
        sites = []
        for stream in measuring:
            status = statuses.get((stream.pk, quantity))
            if status is None:
                status = StreamStatus(stream=stream, quantity=quantity)
            sites.append(_site(stream, status, is_alone=plant_ids.count(stream.plant_id) == 1))
        sites.sort(key=lambda site: (WORST_FIRST.index(site.trust.style), site.name))
        if sites:
            sites_by_quantity[quantity] = sites
    return sites_by_quantity


def _site(stream: Stream, status: StreamStatus, is_alone: bool) -> Site:
    """Describe a stream. One that `is_alone` with this quantity in its plant goes by the plant."""
    trust = trust_in_words(status)
    return Site(
        stream=stream,
        name=stream.plant.name if is_alone else f"{stream.plant}, {stream}",
        trust=trust,
        agrees_with_lab=trust.style == Style.GOOD and not status.checked_by_scale,
        closeness=sentence_of(status.agreement) if status.agreement else "",
        link=links.against_lab({"quantity": status.quantity, "stream": stream.pk}),
    )


def _newest_comparisons(
    sites_by_quantity: dict[str, list[Site]],
) -> dict[tuple[int, str], list[ComparisonRow]]:
    """Read those of the sites that are drawn, by the stream's id and the quantity."""
    is_drawn = Q(pk__in=[])
    for quantity, sites in sites_by_quantity.items():
        for site in sites[: len(SITE_MARKS)]:
            own = Comparison.objects.filter(stream=site.stream, quantity=quantity)
            own = own.exclude(SAMPLE_BY_SCALE)
            is_drawn |= Q(pk__in=own.order_by("-captured_at").values("pk")[:DRAWN_SAMPLES])
    drawn = Comparison.objects.filter(is_drawn)
    rows = defaultdict(list)
    for quantity, *fields in drawn.values_list("quantity", *ComparisonRow.__struct_fields__):
        row = ComparisonRow(*fields)
        rows[row.stream_id, quantity].append(row)
    return rows


def _summary_of(
    quantity: Quantity, sites: Sequence[Site], rows: dict[tuple[int, str], list[ComparisonRow]]
) -> QuantitySummary:
    marked = [site._replace(mark=mark) for site, mark in zip(sites, SITE_MARKS, strict=False)]
    dots = []
    # The least trusted site is drawn last, and so lies on top.
    for site in reversed(marked):
        for row in rows.get((site.stream.pk, quantity.name), ()):
            dots += _dots_of(row, site)
    chart = None
    if dots:
        chart = parity(dots, quantity.unit, [site.name for site in marked])
        chart = replace(chart, spec=chart.spec | {"height": CHART_HEIGHT_PX})
    has_samples = any((site.stream.pk, quantity.name) in rows for site in marked)
    return QuantitySummary(quantity, [*marked, *sites[len(marked) :]], chart, has_samples)


def _dots_of(row: ComparisonRow, site: Site) -> list[ParityDot]:
    link = links.comparison(row.pk)
    dots = []
    for point in points_of(row):
        camera = round(point.camera, DECIMALS)
        dots.append(
            ParityDot(site.name, row.sample__code, link, camera, round(point.lab, DECIMALS))
        )
    return dots
