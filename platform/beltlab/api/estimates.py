"""The estimates of single frames."""

from typing import Any

from django.db.models import Q, QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.response import Response

from beltlab.api.filters import filtered_rows
from beltlab.api.pagination import InOrderOfArrival
from beltlab.api.tenant_view import TenantView
from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Thinning
from beltlab.tables.dates import Dates
from beltlab.tables.selection import DatedFilterSerializer, selected_streams


class EstimateFilterSerializer(DatedFilterSerializer):
    model_version = serializers.IntegerField(
        required=False, help_text="Its estimates, of record or not."
    )


class ShapeClassSerializer(serializers.Serializer[None]):
    """The means of the particles in one size class."""

    from_mm = serializers.FloatField()
    to_mm = serializers.FloatField()
    particles = serializers.IntegerField()
    length_mm = serializers.FloatField()
    width_mm = serializers.FloatField()
    elongation = serializers.FloatField(help_text="Length over width.")


def _optional_number(help_text: str) -> serializers.FloatField:
    return serializers.FloatField(required=False, allow_null=True, help_text=help_text)


class SurfaceFiguresSerializer(serializers.Serializer[Any]):
    """What the camera saw besides the curve. Only particle size has these."""

    largest_mm = _optional_number(
        "The sieve size of the largest outlined stone. No calibration changes it."
    )
    loaded_pct = _optional_number("How much of the region is material.")
    outlined_pct = _optional_number("How much of the load's area is outlined stones.")
    fines_pct = _optional_number("How much of the load's area is too fine to outline.")
    unexplained_pct = _optional_number("The rest of the load's area.")
    shapes = ShapeClassSerializer(many=True, required=False)


SURFACE_FIGURES = list(SurfaceFiguresSerializer._declared_fields)


class EstimateSerializer(SurfaceFiguresSerializer, serializers.ModelSerializer[Estimate]):
    """With every field that `beltlab estimate --json` prints for the quantity."""

    image = serializers.CharField(source="frame.name")
    sample = serializers.CharField(source="frame.sample_code")
    model_version = serializers.IntegerField(source="version_id", allow_null=True)
    simulated = serializers.BooleanField(source="organisation.simulated")
    status = serializers.ChoiceField(["ok", "refused"], source="answer.status")
    reason = serializers.CharField(source="answer.reason", required=False)
    value = serializers.JSONField(source="answer.value", required=False)
    unit = serializers.CharField(source="answer.unit", required=False)
    interval = serializers.JSONField(source="answer.interval", required=False)

    class Meta:
        model = Estimate
        fields = [
            "id",
            "frame",
            "image",
            "stream",
            "captured_at",
            "sample",
            "quantity",
            "model_version",
            "cabinet_check",
            "of_record",
            "simulated",
            "status",
            "reason",
            "value",
            "unit",
            "interval",
            *SURFACE_FIGURES,
        ]

    def to_representation(self, instance: Estimate) -> dict[str, Any]:
        fields = super().to_representation(instance)
        # These are listed for the schema. An answer that has them gives them itself.
        for name in SURFACE_FIGURES:
            fields.pop(name, None)
        return fields | instance.shown.as_json()


class WithThinnedStreams(InOrderOfArrival):
    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        until = {"type": "string", "format": "date-time"}
        stream = {"type": "object", "properties": {"stream": {"type": "integer"}, "until": until}}
        page["properties"]["thinned"] = {
            "type": "array",
            "items": stream,
            "description": "Any streams of which only a few frames are left before `until`.",
        }
        return page


class EstimateList(TenantView, ListAPIView[Estimate]):
    """The estimates of record: one for each frame and quantity."""

    serializer_class = EstimateSerializer
    query_serializer = EstimateFilterSerializer
    pagination_class = WithThinnedStreams

    def get_queryset(self) -> QuerySet[Estimate]:
        query = self.query
        if "model_version" in query:
            wanted = Q(version=self.access.get(ModelVersion, query["model_version"]))
        else:
            wanted = Q(of_record=True)
        estimates = filtered_rows(self, Estimate).filter(wanted)
        return estimates.prefetch_related("stream__plant")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        """Add the frames afterwards. With a join, SQLite sorts all the rows for each page."""
        page = super().paginate_queryset(queryset) or []
        frames = Frame.including_set_aside.only("name", "sample_code")
        frames_by_id = frames.in_bulk([estimate.frame_id for estimate in page])
        for estimate in page:
            estimate.frame = frames_by_id[estimate.frame_id]
        return page

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        thinned = self._thinned_streams()
        if thinned:
            response.data["thinned"] = thinned
        return response

    def _thinned_streams(self) -> list[dict[str, Any]]:
        lines = dict(self.access.all(Thinning).values_list("stream", "thinned_until"))
        if not lines:
            return []
        dates = Dates.in_query(self.query)
        thinned = []
        for stream in selected_streams(self.access, self.query):
            start, _end = dates.period(stream.plant.zone)
            until = lines.get(stream.pk)
            if until and start < until:
                thinned.append({"stream": stream.pk, "until": until})
        return thinned
