"""Narrowing a list to a plant, a stream, a quantity or some dates."""

from collections import defaultdict

from django.db.models import Count, Max, Min, Q, QuerySet

from beltlab.accounts.tenancy import M
from beltlab.api.tenant_view import TenantView
from beltlab.streams.models import Stream
from beltlab.tables.dates import Dates
from beltlab.tables.selection import selected_streams
from estimators.quantities import QUANTITIES

MOST_IDS_LISTED = 5000


def filtered_rows(view: TenantView, model: type[M]) -> QuerySet[M]:
    """Find the rows that the query string asks for. A foreign plant or stream answers 404."""
    query = view.query
    rows = view.access.all(model).prefetch_related("organisation")
    if "quantity" in query:
        rows = rows.filter(quantity=query["quantity"])
    dates = Dates.in_query(query)
    if not dates.is_all_time:
        return _within(dates, selected_streams(view.access, query), rows)
    if "plant" in query or "stream" in query:
        return rows.filter(stream__in=selected_streams(view.access, query))
    return rows


def _within(dates: Dates, streams: list[Stream], rows: QuerySet[M]) -> QuerySet[M]:
    """Keep the streams' rows of those dates, each by its plant's clock."""
    streams_by_zone = defaultdict(list)
    for stream in streams:
        streams_by_zone[stream.plant.zone].append(stream)
    is_within = Q(pk__in=[])
    for zone, its_streams in streams_by_zone.items():
        start, end = dates.period(zone)
        # The index by time starts with stream and quantity, so both are named.
        series = Q(stream__in=its_streams, quantity__in=list(QUANTITIES))
        is_within |= series & Q(captured_at__gte=start, captured_at__lt=end)

    # Pages go by id, so a database might walk all ids in search of these dates. So the index by
    # time first says which they are. The streams are the tenant's own, and without that check the
    # index alone answers.
    within = rows.model.across_tenants.filter(is_within)
    # The count keeps a database from finding the two ends by that same walk.
    ids = within.aggregate(count=Count("pk"), first=Min("pk"), last=Max("pk"))
    if ids["count"] <= MOST_IDS_LISTED:
        return rows.filter(pk__in=list(within.values_list("pk", flat=True)))
    return rows.filter(is_within, pk__range=(ids["first"], ids["last"]))
