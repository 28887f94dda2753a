"""What the rows of all tables share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NewType, TypedDict

from msgspec import Struct
from rest_framework.serializers import Serializer

from beltlab.accounts.access import Access
from beltlab.streams.models import Stream
from beltlab.tables.selection import Query

IsoTime = NewType("IsoTime", str)
"""Always with milliseconds, since pandas takes a column's format from its first row."""


class Row(Struct, frozen=True, kw_only=True, gc=False):
    """The fields are the columns, in order. None is an empty cell.

    A text must be annotated as plain `str`, by which `csv_stream.py` knows to guard and quote it.
    """

    plant: int
    plant_name: str
    stream: int
    stream_name: str
    simulated: bool


class Place(TypedDict):
    plant: int
    plant_name: str
    stream: int
    stream_name: str
    simulated: bool


Chunks = Iterator[list[Row]]


@dataclass(frozen=True)
class Table:
    name: str
    """Of its file, without `.csv`."""
    description: str
    """For the OpenAPI schema."""
    row: type[Row]
    query_serializer: type[Serializer[None]]
    read: Callable[[Access, Query], Chunks]
    """It refuses a query at once, and reads each chunk only when that is asked for."""


def place_of(stream: Stream) -> Place:
    """Give the fields that start each of a stream's rows."""
    return Place(
        plant=stream.plant_id,
        plant_name=stream.plant.name,
        stream=stream.pk,
        stream_name=stream.name,
        simulated=stream.organisation.simulated,
    )


def utc_time(moment: datetime) -> IsoTime:
    return IsoTime(wall_clock(moment, UTC) + "Z")


def wall_clock(moment: datetime, zone: tzinfo) -> IsoTime:
    """Write no offset: pandas would refuse a column whose offset changes in summer."""
    with_offset = moment.astimezone(zone).isoformat("T", "milliseconds")
    return IsoTime(with_offset[: len("2027-03-31T14:00:00.000")])
