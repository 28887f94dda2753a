"""Which streams and quantities a query string asks for, among those that its sender may see."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rest_framework import serializers

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from beltlab.streams.quantities import quantity_choices
from beltlab.tables.dates import Dates, DatesSerializer

Query = Mapping[str, Any]
"""A query string, as its serializer has read it."""


class PlaceSerializer(serializers.Serializer[None]):
    plant = serializers.IntegerField(required=False)
    stream = serializers.IntegerField(required=False)


class StreamFilterSerializer(PlaceSerializer):
    quantity = serializers.ChoiceField(quantity_choices(), required=False)


class DatedFilterSerializer(StreamFilterSerializer, DatesSerializer):
    pass


class Series(NamedTuple):
    """One quantity on one stream. The database's indexes hold each in order of time."""

    stream: Stream
    quantity: str


def selected_streams(access: Access, query: Query) -> list[Stream]:
    """Find the streams, retired ones too. A foreign plant or stream raises `Http404`."""
    streams = access.all(Stream).select_related("plant", "organisation")
    if "plant" in query:
        streams = streams.filter(plant=access.get(Plant, query["plant"]))
    if "stream" in query:
        streams = streams.filter(pk=access.get(Stream, query["stream"]).pk)
    return list(streams.order_by("pk"))


def selected_series(access: Access, query: Query) -> list[Series]:
    series = []
    for stream in selected_streams(access, query):
        for quantity in stream.quantities:
            if quantity == query.get("quantity", quantity):
                series.append(Series(stream, quantity))
    return series


def selected_periods(access: Access, query: Query) -> dict[Series, Period]:
    """Give each selected series the query's period, by its own plant's clock."""
    dates = Dates.in_query(query)
    return {each: dates.period(each.stream.plant.zone) for each in selected_series(access, query)}
