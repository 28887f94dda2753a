"""The shapes of requests and answers."""

from datetime import datetime
from typing import Any

from rest_framework import serializers
from rest_framework.serializers import ModelSerializer, Serializer

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.estimates.models import Estimate, Span
from beltlab.frames.codes import CODE_LENGTH
from beltlab.frames.models import Frame
from beltlab.lab.models import VALUES, LabImport, LabResult, Sample
from beltlab.lab.planning import Changed
from beltlab.quality.models import Comparison
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import MAX_SPEED_M_S, Stream
from beltlab.streams.quantities import quantity_choices


class LocalDateTimeField(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        """Leave a time without an offset as it is: only the plant knows its zone."""
        return value


class CaptureSerializer(Serializer[None]):
    captured_at = LocalDateTimeField(help_text="Without an offset, the plant's local time.")
    sample = serializers.CharField(max_length=CODE_LENGTH, default="", allow_blank=True)
    belt_speed_m_s = serializers.FloatField(min_value=0, max_value=MAX_SPEED_M_S, default=None)
    clock_correction_s = serializers.FloatField(
        min_value=-2e9, max_value=2e9, default=0, help_text="What to add to the sender's clock."
    )
    time_source = serializers.ChoiceField(["sender", "name", "exif", "modified"], default="sender")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if any(value != value for value in attrs.values()):
            raise serializers.ValidationError("NaN is no number.")
        return attrs


class FrameUploadSerializer(CaptureSerializer):
    image = serializers.FileField()


class LabUploadSerializer(Serializer[None]):
    file = serializers.FileField(allow_empty_file=True)
    lab = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)
    changed = serializers.ChoiceField(Changed.choices, default="", allow_blank=True)
    reason = serializers.CharField(max_length=1000, default="", allow_blank=True)
    assume = serializers.ListField(
        child=serializers.CharField(max_length=300),
        default=list,
        help_text="KEY=VALUE, as for read-lab.",
    )


class ReasonSerializer(Serializer[None]):
    reason = serializers.CharField(max_length=1000)


class ExportSerializer(Serializer[None]):
    type = serializers.ChoiceField(list(FORMATS), default="xlsx")


class FilterSerializer(Serializer[None]):
    plant = serializers.IntegerField(required=False)
    stream = serializers.IntegerField(required=False)
    quantity = serializers.ChoiceField(quantity_choices(), required=False)


class EstimateFilterSerializer(FilterSerializer):
    model_version = serializers.IntegerField(
        required=False, help_text="Its estimates, of record or not."
    )


class PeriodSerializer(Serializer[None]):
    starts_at = LocalDateTimeField()
    ends_at = LocalDateTimeField()


class RollupQuerySerializer(PeriodSerializer):
    quantity = serializers.ChoiceField(quantity_choices(), required=False)
    span = serializers.ChoiceField(Span.choices, required=False, help_text="Without it, one total.")


class FlowSerializer(Serializer[Any]):
    starts_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField()
    frames = serializers.IntegerField()
    kg_per_h = serializers.FloatField()
    tonnes = serializers.FloatField()
    tonnes_interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    seen_pct = serializers.FloatField()
    outage_pct = serializers.FloatField()


class ShapeClassSerializer(Serializer[None]):
    """The means of the particles in one size class."""

    from_mm = serializers.FloatField()
    to_mm = serializers.FloatField()
    particles = serializers.IntegerField()
    length_mm = serializers.FloatField()
    width_mm = serializers.FloatField()
    elongation = serializers.FloatField(help_text="Length over width.")


def _seen(help_text: str) -> serializers.FloatField:
    return serializers.FloatField(required=False, allow_null=True, help_text=help_text)


class SeenSerializer(Serializer[Any]):
    """What the camera saw besides the curve. Only particle size has these."""

    largest_mm = _seen("The sieve size of the largest outlined stone. No calibration changes it.")
    loaded_pct = _seen("How much of the region is material.")
    outlined_pct = _seen("How much of the load's area is outlined stones.")
    fines_pct = _seen("How much of the load's area is too fine to outline.")
    unexplained_pct = _seen("The rest of the load's area.")
    shapes = ShapeClassSerializer(many=True, required=False)


class RollupSerializer(SeenSerializer):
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


class RollupsSerializer(Serializer[None]):
    results = RollupSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class PlantSerializer(ModelSerializer[Plant]):
    class Meta:
        model = Plant
        fields = ["id", "name", "time_zone"]


class StreamSerializer(ModelSerializer[Stream]):
    class Meta:
        model = Stream
        fields = ["id", "plant", "name", "kind", "quantities"]


class FrameSerializer(ModelSerializer[Frame]):
    sample = serializers.CharField(source="sample_code")

    class Meta:
        model = Frame
        fields = ["id", "stream", "captured_at", "sample", "name", "sha256"]


class ParticleSerializer(Serializer[None]):
    size_mm = serializers.FloatField(allow_null=True)
    length_mm = serializers.FloatField(allow_null=True)
    width_mm = serializers.FloatField(allow_null=True)
    elongation = serializers.FloatField(allow_null=True, help_text="Length over width.")
    polygon = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()), help_text="[x, y] in pixels."
    )


class OutlinesSerializer(Serializer[None]):
    width = serializers.IntegerField()
    height = serializers.IntegerField()
    particles = ParticleSerializer(many=True)


class EstimateSerializer(SeenSerializer, ModelSerializer[Estimate]):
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
            *("id", "frame", "image", "stream", "captured_at", "sample", "quantity"),
            *(
                "model_version",
                "of_record",
                "simulated",
                "status",
                "reason",
                "value",
                "unit",
                "interval",
            ),
            *("largest_mm", "loaded_pct", "outlined_pct", "fines_pct", "unexplained_pct", "shapes"),
        ]

    def to_representation(self, instance: Estimate) -> dict[str, Any]:
        described = super().to_representation(instance)
        # These are listed for the schema. An answer that has them gives them itself.
        for name in SeenSerializer._declared_fields:
            described.pop(name, None)
        return described | instance.shown.as_json()


class ComparisonSerializer(ModelSerializer[Comparison]):
    sample = serializers.CharField(source="sample.code")
    sampled_on = serializers.DateField(source="sample.sampled_on")
    plant = serializers.IntegerField(source="sample.plant_id")
    model_version = serializers.IntegerField(source="version_id")
    time_uncertain = serializers.BooleanField(source="sample.is_uncertain")
    simulated = serializers.BooleanField(source="organisation.simulated")

    class Meta:
        model = Comparison
        fields = [
            *("id", "plant", "stream", "sample", "sampled_on", "captured_at", "frames", "quantity"),
            *("sieves_mm", "estimate", "interval", "lab", "model_version", "out_of_fold"),
            *("time_uncertain", "simulated"),
        ]


class LabImportSerializer(ModelSerializer[LabImport]):
    class Meta:
        model = LabImport
        fields = [
            "id",
            "plant",
            "name",
            "added",
            "already_known",
            "notes",
            "left_out",
            "flagged",
            "created_at",
        ]


class LabResultSerializer(ModelSerializer[LabResult]):
    sample = serializers.CharField(source="sample.code")
    plant = serializers.IntegerField(source="sample.plant_id")
    lab = serializers.CharField(source="lab.name")

    class Meta:
        model = LabResult
        fields = [
            *("id", "plant", "sample", "kind", "status", "invalid", "lab", "source", *VALUES),
            *("workings", "replaces", "entered_by", "reason", "created_at"),
        ]


class SampleSerializer(ModelSerializer[Sample]):
    class Meta:
        model = Sample
        fields = ["id", "plant", "code", "purpose", "sampled_at", "stream", "starts_at", "ends_at"]
