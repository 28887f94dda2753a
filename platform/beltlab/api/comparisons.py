"""Camera against lab, sample by sample."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView

from beltlab.api.filters import filtered_rows
from beltlab.api.tenant_view import TenantView
from beltlab.quality.models import Comparison
from beltlab.tables.selection import DatedFilterSerializer


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    sample = serializers.CharField(source="sample.code")
    purpose = serializers.CharField(source="sample.purpose")
    sampled_on = serializers.DateField(source="sample.sampled_on")
    plant = serializers.IntegerField(source="sample.plant_id")
    model_version = serializers.IntegerField(source="version_id")
    time_uncertain = serializers.BooleanField(source="sample.is_uncertain")
    simulated = serializers.BooleanField(source="organisation.simulated")

    class Meta:
        model = Comparison
        fields = [
            "id",
            "plant",
            "stream",
            "sample",
            "purpose",
            "sampled_on",
            "captured_at",
            "frames",
            "quantity",
            "sieves_mm",
            "estimate",
            "interval",
            "lab",
            "model_version",
            "out_of_fold",
            "time_uncertain",
            "simulated",
        ]


class ComparisonList(TenantView, ListAPIView[Comparison]):
    """The samples that have both an estimate and a lab result."""

    serializer_class = ComparisonSerializer
    query_serializer = DatedFilterSerializer

    def get_queryset(self) -> QuerySet[Comparison]:
        # A row with a reason says why its sample has no estimate.
        return filtered_rows(self, Comparison).filter(reason="").select_related("sample")
