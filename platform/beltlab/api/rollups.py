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
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from beltlab.streams.quantities import quantity_choices
from beltlab.tables.dates import Dates, DatesSerializer
from beltlab.tables.period_totals import SpanSerializer, period_for
from estimators.errors import BadInput

MOST_ROLLUPS = 5000


class PeriodSerializer(DatesSerializer):
    starts_at = LocalDateTimeField(required=False, help_text="A time, in place of `since`.")
    ends_at = LocalDateTimeField(required=False, help_text="A time, in place of `until`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name, same in (("starts_at", "since"), ("ends_at", "until")):
            if name in attrs and same in attrs:
                raise BadInput(f"`{name}` and `{same}` say the same. Give one of them.")
            if name in attrs:
                attrs[same] = attrs.pop(name)
        return attrs


class RollupQuerySerializer(PeriodSerializer, SpanSerializer):
    quantity = serializers.ChoiceField(quantity_choices(), required=False)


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
    source = serializers.CharField(help_text="`camera` or `belt scale`.")  # type: ignore[assignment]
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
    query_serializer = PeriodSerializer

    @extend_schema(responses=FlowSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The mass that a belt carried in a period."""
        stream = self.access.get(Stream, pk)
        period = period_for("", Dates.in_query(self.query), stream.plant)
        flow = totals.belt_flow(stream, period)
        fields = asdict(flow) | asdict(flow.time) | flow.scale_fields
        if flow.motion:
            fields |= asdict(flow.motion)
        return Response(FlowSerializer(fields).data)


class RollupList(TenantView):
    query_serializer = RollupQuerySerializer

    @extend_schema(responses=RollupsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A period's total or, with `span`, those of its minutes, hours, shifts and so on."""
        stream = self.access.get(Stream, pk)
        query = self.query
        quantity = query.get("quantity", stream.quantities[0])
        period = period_for(query.get("span", ""), Dates.in_query(query), stream.plant)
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
        raise BadInput(f"That is over {MOST_ROLLUPS} roll-ups. Ask for a longer span, or the CSV.")
    results = []
    for rollup in rollups:
        total = totals.shown(rollup.summary, stream, rollup.starts_at, rollup.ends_at)
        results.append(total.as_json() | {"batch": rollup.batch_id})
    return results
