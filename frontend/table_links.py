"""The tidy tables that a page offers, for what it shows."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from beltlab.reports import production
from beltlab.streams.models import Stream
from beltlab.tables.comparisons import COMPARISONS
from beltlab.tables.estimates import ESTIMATES
from beltlab.tables.particles import MOST_FRAMES, PARTICLES
from beltlab.tables.rollups import ROLLUPS
from beltlab.tables.rows import Table
from beltlab.tables.size_classes import SIZE_CLASSES


class TableLink(NamedTuple):
    name: str
    title: str
    download: str
    """For the person who is signed in."""
    address: str
    """For a program with a token."""


def links_for_history(
    request: HttpRequest, stream: Stream, since: date | None, until: date | None, by: str
) -> list[TableLink]:
    since, until = production.usual_days(stream.plant, since, until)
    span = production.checked_span(by, days=(until - since).days + 1)
    filters = {"stream": stream.pk, "since": since, "until": until, "span": str(span)}
    titles = {
        ROLLUPS: _("Totals of each step"),
        ESTIMATES: _("Each frame's estimates"),
        COMPARISONS: _("Camera against lab"),
    }
    if stream.has_outlines:
        titles[SIZE_CLASSES] = _("Size classes of each step")
        titles[PARTICLES] = _("Particles, of up to {count} frames").format(count=MOST_FRAMES)
    return [_link(request, table, title, filters) for table, title in titles.items()]


def links_for_samples(request: HttpRequest, filters: Mapping[str, object]) -> list[TableLink]:
    """Offer the comparisons. Material, lab and model are columns there, and no filters."""
    title = _("Camera against lab, with every material, lab and model")
    return [_link(request, COMPARISONS, title, filters)]


def _link(
    request: HttpRequest, table: Table, title: str, filters: Mapping[str, object]
) -> TableLink:
    """Link to the table, with those of the filters that it takes."""
    taken = table.query_serializer().fields
    query = {name: str(value) for name, value in filters.items() if name in taken}
    download = reverse(f"table-{table.name}", query=query)
    address = request.build_absolute_uri(reverse(f"api:table-{table.name}", query=query))
    return TableLink(table.name, title, download, address)
