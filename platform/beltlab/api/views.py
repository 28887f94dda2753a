"""Each view checks access, calls the function that the pages call too, and shapes the answer."""

from dataclasses import asdict
from typing import Any, cast

from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.generics import GenericAPIView, ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import M
from beltlab.api import serializers as shapes
from beltlab.estimates import totals
from beltlab.estimates.models import Estimate
from beltlab.estimates.outlines import outlines_of
from beltlab.frames.capture import in_utc
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from estimators.errors import BadInput

MOST_ROLLUPS = 5000


class TenantView(GenericAPIView[Any]):
    @property
    def access(self) -> Access:
        return cast(Access, self.request.auth)

    def checked(self, shape: type[Serializer[None]], data: Any) -> dict[str, Any]:
        serializer = shape(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def narrowed(self, model: type[M]) -> QuerySet[M]:
        """The rows that the query string asks for. A foreign plant or stream answers 404."""
        rows = self.access.all(model).prefetch_related("organisation")
        wanted = self.checked(shapes.FilterSerializer, self.request.query_params)
        if "plant" in wanted:
            rows = rows.filter(
                stream__in=list(self.access.get(Plant, wanted.pop("plant")).streams.all())
            )
        if "stream" in wanted:
            rows = rows.filter(stream=self.access.get(Stream, wanted.pop("stream")))
        return rows.filter(**wanted)


class Plants(TenantView, ListAPIView[Plant]):
    serializer_class = shapes.PlantSerializer

    def get_queryset(self) -> QuerySet[Plant]:
        return self.access.all(Plant, None)


class Streams(TenantView, ListAPIView[Stream]):
    serializer_class = shapes.StreamSerializer

    def get_queryset(self) -> QuerySet[Stream]:
        return self.access.all(Stream, None)


class Frames(TenantView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=shapes.FrameUploadSerializer,
        responses={201: shapes.FrameSerializer, 200: shapes.FrameSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Store an image: 201 once it is safe on disk, and 200 for a repeat."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        sent = self.checked(shapes.FrameUploadSerializer, request.data)
        frame, new = receive(stream, *map(sent.pop, ("image", "captured_at", "sample")), **sent)
        return Response(shapes.FrameSerializer(frame).data, 201 if new else 200)


class StreamFlow(TenantView):
    @extend_schema(parameters=[shapes.PeriodSerializer], responses=shapes.FlowSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The mass that a belt carried in a period."""
        stream = self.access.get(Stream, pk)
        period = _period(self.checked(shapes.PeriodSerializer, request.query_params), stream)
        return Response(shapes.FlowSerializer(totals.mass_flow(stream, period)).data)


class Rollups(TenantView):
    @extend_schema(parameters=[shapes.RollupQuerySerializer], responses=shapes.RollupsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A period's total or, with `span`, those of its minutes, hours, shifts and so on."""
        stream = self.access.get(Stream, pk)
        wanted = self.checked(shapes.RollupQuerySerializer, request.query_params)
        quantity, period = wanted.get("quantity", stream.quantities[0]), _period(wanted, stream)
        if "span" not in wanted:
            total = totals.total(stream, quantity, period)
            return Response({"results": [total.as_json()], "next": None})
        rows = list(totals.series(stream, quantity, wanted["span"], period)[: MOST_ROLLUPS + 1])
        if len(rows) > MOST_ROLLUPS:
            raise BadInput(f"That is over {MOST_ROLLUPS} roll-ups. Ask for a longer span.")
        results = [
            totals.shown(r.summary, stream, r.starts_at, r.ends_at).as_json()
            | {"batch": r.batch_id}
            for r in rows
        ]
        return Response({"results": results, "next": None})


def _period(given: dict[str, Any], stream: Stream) -> Period:
    return in_utc(given["starts_at"], stream.plant.zone), in_utc(
        given["ends_at"], stream.plant.zone
    )


class FrameOutlines(TenantView):
    serializer_class = shapes.OutlinesSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The particles of a frame whose stream measures particle size."""
        return Response(asdict(outlines_of(self.access.get(Frame, pk))))


@extend_schema(parameters=[shapes.EstimateFilterSerializer])
class Estimates(TenantView, ListAPIView[Estimate]):
    """The estimates of record: one for each frame and quantity."""

    serializer_class = shapes.EstimateSerializer

    def get_queryset(self) -> QuerySet[Estimate]:
        pk = self.checked(shapes.EstimateFilterSerializer, self.request.query_params).get(
            "model_version"
        )
        wanted = Q(of_record=True) if pk is None else Q(version=self.access.get(ModelVersion, pk))
        return (
            self.narrowed(Estimate)
            .filter(wanted)
            .select_related("frame")
            .prefetch_related("stream__plant")
        )


@extend_schema(parameters=[shapes.FilterSerializer])
class Comparisons(TenantView, ListAPIView[Comparison]):
    """The samples that have both an estimate and a lab result."""

    serializer_class = shapes.ComparisonSerializer

    def get_queryset(self) -> QuerySet[Comparison]:
        return self.narrowed(Comparison).filter(reason="").select_related("sample")
