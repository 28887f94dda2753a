"""Narrowing a list to a plant, a stream or a quantity."""

from django.db.models import QuerySet
from rest_framework import serializers

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import M
from beltlab.api.tenant_view import TenantView
from beltlab.streams.models import Stream
from beltlab.streams.quantities import quantity_choices


class StreamFilterSerializer(serializers.Serializer[None]):
    plant = serializers.IntegerField(required=False)
    stream = serializers.IntegerField(required=False)
    quantity = serializers.ChoiceField(quantity_choices(), required=False)


def filtered_rows(view: TenantView, model: type[M]) -> QuerySet[M]:
    """Find the rows that the query string asks for. A foreign plant or stream answers 404."""
    access = view.access
    rows = access.all(model).prefetch_related("organisation")
    query = view.checked_query(StreamFilterSerializer)
    if "plant" in query:
        plant = access.get(Plant, query["plant"])
        rows = rows.filter(stream__in=list(plant.streams.all()))
    if "stream" in query:
        rows = rows.filter(stream=access.get(Stream, query["stream"]))
    if "quantity" in query:
        rows = rows.filter(quantity=query["quantity"])
    return rows
