"""A stream's totals over a period."""

from typing import Any

from drf_spectacular.utils import extend_schema
from msgspec.structs import asdict
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.api.estimates import SurfaceFiguresSerializer
from beltlab.api.fields import LocalDateTimeField
from beltlab.api.tenant_view import TenantView
from beltlab.estimates import totals
from beltlab.estimates.models import Span
from beltlab.frames.capture import in_utc
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from beltlab.streams.quantities import quantity_choices
from estimators.errors import BadInput

MOST_ROLLUPS = 5000


class PeriodSerializer(serializers.Serializer[None]):
    starts_at = LocalDateTimeField()
    ends_at = LocalDateTimeField()


class RollupQuerySerializer(PeriodSerializer):
    quantity = serializers.ChoiceField(quantity_choices(), required=False)
    span = serializers.ChoiceField(Span.choices, required=False, help_text="Without it, one total.")


class SizeClassSerializer(serializers.Serializer[Any]):
    from_mm = serializers.FloatField()
    to_mm = serializers.FloatField(allow_null=True)
    tonnes = serializers.FloatField()
    tonnes_interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)


class BeltFiguresSerializer(serializers.Serializer[Any]):
    running_pct = serializers.FloatField(required=False)
    stopped_pct = serializers.FloatField(required=False)
    not_measured_pct = serializers.FloatField(required=False, help_text="Frames were refused.")
    no_camera_pct = serializers.FloatField(required=False, help_text="These four add up to 100.")
    empty_pct = serializers.FloatField(required=False, help_text="A part of the running time.")
    belt_speed_m_s = serializers.FloatField(required=False, help_text="Where frames overlap.")
    belt_direction_deg = serializers.FloatField(required=False, help_text="0 down, 90 right.")
    disputed_pct = serializers.FloatField(required=False, help_text="Camera against signals.")
    scale_tonnes = serializers.FloatField(required=False, help_text="By the belt scale.")
    t_per_h = serializers.FloatField(required=False, help_text="While it had readings.")
    scale_coverage_pct = serializers.FloatField(required=False)
    size_classes = SizeClassSerializer(many=True, required=False)
    not_sized_tonnes = serializers.FloatField(required=False)


class FlowSerializer(BeltFiguresSerializer):
    starts_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField()
    frames = serializers.IntegerField()
    kg_per_h = serializers.FloatField()
    tonnes = serializers.FloatField()
    tonnes_interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    source = serializers.CharField(help_text="Of `tonnes`: `camera` or `belt scale`.")
    seen_pct = serializers.FloatField(allow_null=True)
    outage_pct = serializers.FloatField()


class RollupSerializer(SurfaceFiguresSerializer, BeltFiguresSerializer):
    """A period's total. Its other fields depend on the quantity."""

    starts_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField(allow_null=True)
    frames = serializers.IntegerField()
    refused = serializers.IntegerField()
    coverage_pct = serializers.FloatField(allow_null=True)
    value = serializers.JSONField(allow_null=True)
    interval = serializers.JSONField(allow_null=True)
    largest_frame = serializers.IntegerField(
        required=False, allow_null=True, help_text="The frame that shows the largest stone."
    )
    batch = serializers.IntegerField(required=False, allow_null=True)


class RollupsSerializer(serializers.Serializer[None]):
    results = RollupSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class StreamFlow(TenantView):
    @extend_schema(parameters=[PeriodSerializer], responses=FlowSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The mass that a belt carried in a period."""
        stream = self.access.get(Stream, pk)
        period = _period_in_utc(self.checked_query(PeriodSerializer), stream)
        flow = totals.belt_flow(stream, period)
        fields = asdict(flow) | asdict(flow.time) | flow.scale_fields
        if flow.motion:
            fields |= asdict(flow.motion)
        return Response(FlowSerializer(fields).data)


class RollupList(TenantView):
    @extend_schema(parameters=[RollupQuerySerializer], responses=RollupsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A period's total or, with `span`, those of its minutes, hours, shifts and so on."""
        stream = self.access.get(Stream, pk)
        query = self.checked_query(RollupQuerySerializer)
        quantity = query.get("quantity", stream.quantities[0])
        period = _period_in_utc(query, stream)
        if "span" in query:
            results = _series_as_json(stream, quantity, query["span"], period)
        else:
            results = [totals.total(stream, quantity, period).as_json()]
        # It looks like the other lists, though there is never a second page.
        return Response({"results": results, "next": None})


def _series_as_json(
    stream: Stream, quantity: str, span: str, period: Period
) -> list[dict[str, Any]]:
    rollups = list(totals.series(stream, quantity, span, period)[: MOST_ROLLUPS + 1])
    if len(rollups) > MOST_ROLLUPS:
        raise BadInput(f"That is over {MOST_ROLLUPS} roll-ups. Ask for a longer span.")
    results = []
    for rollup in rollups:
        total = totals.shown(rollup.summary, stream, rollup.starts_at, rollup.ends_at)
        results.append(total.as_json() | {"batch": rollup.batch_id})
    return results


def _period_in_utc(query: dict[str, Any], stream: Stream) -> Period:
    zone = stream.plant.zone
    return in_utc(query["starts_at"], zone), in_utc(query["ends_at"], zone)
