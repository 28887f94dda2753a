"""Plants and their streams. Any role may list them, a device's too."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView

from beltlab.accounts.models import Plant
from beltlab.api.tenant_view import TenantView
from beltlab.streams.models import Stream


class PlantSerializer(serializers.ModelSerializer[Plant]):
    class Meta:
        model = Plant
        fields = ["id", "name", "time_zone"]


class StreamSerializer(serializers.ModelSerializer[Stream]):
    class Meta:
        model = Stream
        fields = ["id", "plant", "name", "kind", "quantities"]


class PlantList(TenantView, ListAPIView[Plant]):
    serializer_class = PlantSerializer

    def get_queryset(self) -> QuerySet[Plant]:
        return self.access.all(Plant, None)


class StreamList(TenantView, ListAPIView[Stream]):
    serializer_class = StreamSerializer

    def get_queryset(self) -> QuerySet[Stream]:
        return self.access.all(Stream, None)
