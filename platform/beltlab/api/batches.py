"""Products and batches, for a control system that knows when a melt or a job starts."""

from django.db.models import Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.accounts.models import NAME_LENGTH
from beltlab.api.tenant_view import TenantView
from beltlab.estimates.models import Rollup
from beltlab.estimates.summaries import LargestStone
from beltlab.products.batches import end_batch, start_batch
from beltlab.products.stored_verdicts import verdict_of
from beltlab.products.verdict_values import LimitState
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.products.visibility import visible_products
from beltlab.streams.models import Batch, Product, ProductVersion, Stream
from estimators.quantities import QUANTITIES


class ProductVersionSerializer(serializers.ModelSerializer[ProductVersion]):
    class Meta:
        model = ProductVersion
        fields = ["id", "number", "bands", "largest_mm", "source", "created_at"]


class ProductSerializer(serializers.ModelSerializer[Product]):
    versions = ProductVersionSerializer(many=True)

    class Meta:
        model = Product
        fields = ["id", "name", "quantity", "versions"]


class BatchStartSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)
    material = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)
    product = serializers.IntegerField(default=None, allow_null=True)


class VerdictSerializer(serializers.Serializer[None]):
    state = serializers.CharField(help_text=f"One of: {', '.join(LimitState)}.")
    words = serializers.CharField()
    note = serializers.CharField()
    is_partial = serializers.BooleanField(help_text="Some limits are not measured.")
    distrust = serializers.CharField(allow_null=True, help_text="Why the state is `untrusted`.")
    failed_samples = serializers.ListField(child=serializers.CharField())


class BatchSerializer(serializers.ModelSerializer[Batch]):
    material = serializers.CharField(source="material.name", allow_null=True)
    product_version = serializers.IntegerField(source="product_id", allow_null=True)
    largest_mm = serializers.SerializerMethodField(help_text="Of the largest stone so far.")
    largest_frame = serializers.SerializerMethodField(help_text="The frame that shows it.")
    verdict = serializers.SerializerMethodField(help_text="On the whole batch.")

    class Meta:
        model = Batch
        fields = [
            "id",
            "stream",
            "name",
            "material",
            "product_version",
            "starts_at",
            "ends_at",
            "largest_mm",
            "largest_frame",
            "verdict",
        ]

    def get_largest_mm(self, batch: Batch) -> float | None:
        stone = _largest_stone(batch)
        return stone.size_mm if stone else None

    def get_largest_frame(self, batch: Batch) -> int | None:
        stone = _largest_stone(batch)
        return stone.frame_id if stone else None

    @extend_schema_field(VerdictSerializer(allow_null=True))
    def get_verdict(self, batch: Batch) -> dict[str, object] | None:
        if batch.product_id is None:
            return None
        verdict = verdict_of(batch)
        badge = verdict_in_words(verdict, is_over=batch.ends_at is not None)
        return {
            "state": verdict.outcome,
            "words": badge.words,
            "note": badge.note,
            "is_partial": verdict.is_partial or verdict.lumps_unseen,
            "distrust": verdict.distrust,
            "failed_samples": [sample.code for sample in verdict.failed],
        }


def _largest_stone(batch: Batch) -> LargestStone | None:
    for rollup in batch.rollups.all():
        if QUANTITIES[rollup.quantity].is_curve:
            return rollup.summary.largest
    return None


class ProductList(TenantView, ListAPIView[Product]):
    serializer_class = ProductSerializer

    def get_queryset(self) -> QuerySet[Product]:
        return visible_products(self.access).prefetch_related("versions")


class BatchList(TenantView, ListAPIView[Batch]):
    serializer_class = BatchSerializer

    def get_queryset(self) -> QuerySet[Batch]:
        stream = self.access.get(Stream, self.kwargs["pk"])
        summaries = Prefetch("rollups", Rollup.objects.defer("tally"))
        return stream.batches.select_related("material", "judgement").prefetch_related(summaries)

    @extend_schema(request=BatchStartSerializer, responses={201: BatchSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start one now. That ends the one that is running."""
        stream = self.access.get(Stream, pk, Action.CONFIGURE)
        sent = self.checked_body(BatchStartSerializer)
        product = None
        if sent["product"] is not None:
            product = get_object_or_404(visible_products(self.access), pk=sent["product"])
        batch = start_batch(stream, self.access.name, sent["name"], product, sent["material"])
        return Response(BatchSerializer(batch).data, 201)


class BatchEnd(TenantView):
    @extend_schema(request=None, responses=BatchSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """A repeat changes nothing."""
        batch = self.access.get(Batch, pk, Action.CONFIGURE)
        end_batch(batch, self.access.name)
        batch.refresh_from_db()
        return Response(BatchSerializer(batch).data)
