"""Sending a frame, asking for its outlines, and setting it aside."""

import math
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.api.fields import LocalDateTimeField
from beltlab.api.tenant_view import TenantView
from beltlab.estimates.models import Correction
from beltlab.estimates.outlines import outlines_of
from beltlab.estimates.setting_aside import bring_back, set_aside
from beltlab.frames.capture import MOST_CORRECTION_S
from beltlab.frames.codes import CODE_LENGTH
from beltlab.frames.intake import Arrival, arrival_of, receive_one
from beltlab.frames.models import Frame
from beltlab.lab.revising import MAX_REASON_LENGTH
from beltlab.streams.models import MAX_SPEED_M_S, Stream


class CaptureSerializer(serializers.Serializer[None]):
    captured_at = LocalDateTimeField(help_text="Without an offset, the plant's local time.")
    sample = serializers.CharField(max_length=CODE_LENGTH, default="", allow_blank=True)
    belt_speed_m_s = serializers.FloatField(min_value=0, max_value=MAX_SPEED_M_S, default=None)
    clock_correction_s = serializers.FloatField(
        min_value=-MOST_CORRECTION_S,
        max_value=MOST_CORRECTION_S,
        default=0,
        help_text="What to add to the sender's clock.",
    )
    time_source = serializers.ChoiceField(["sender", "name", "exif", "modified"], default="sender")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # NaN passes every check against a least or a most value.
        for value in attrs.values():
            if isinstance(value, float) and math.isnan(value):
                raise serializers.ValidationError("NaN is no number.")
        return attrs


class FrameUploadSerializer(CaptureSerializer):
    image = serializers.FileField()


class FrameSerializer(serializers.ModelSerializer[Frame]):
    sample = serializers.CharField(source="sample_code")

    class Meta:
        model = Frame
        fields = [
            "id",
            "stream",
            "captured_at",
            "sample",
            "name",
            "sha256",
            "set_aside_at",
            "set_aside_by",
            "set_aside_reason",
        ]


class SettingAsideSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)


class ParticleSerializer(serializers.Serializer[None]):
    size_mm = serializers.FloatField(allow_null=True)
    length_mm = serializers.FloatField(allow_null=True)
    width_mm = serializers.FloatField(allow_null=True)
    elongation = serializers.FloatField(allow_null=True, help_text="Length over width.")
    polygon = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()), help_text="[x, y] in pixels."
    )


class OutlinesSerializer(serializers.Serializer[None]):
    width = serializers.IntegerField()
    height = serializers.IntegerField()
    particles = ParticleSerializer(many=True)


class CorrectionSerializer(serializers.ModelSerializer[Correction]):
    answer = serializers.SerializerMethodField(help_text="As `estimate --json` prints it.")
    is_outdated = serializers.SerializerMethodField(
        help_text="The frame's region or scale has been changed since, so the answer is void."
    )

    class Meta:
        model = Correction
        fields = ["id", "frame", "number", "made_by", "created_at", "answer", "is_outdated"]

    def get_is_outdated(self, correction: Correction) -> bool:
        return correction.setup.optics != correction.frame.setup.optics

    def get_answer(self, correction: Correction) -> dict[str, Any]:
        return correction.shown.as_json()


class FrameUpload(TenantView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=FrameUploadSerializer, responses={201: FrameSerializer, 200: FrameSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Store an image: 201 once it is safe on disk, and 200 for a repeat."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        sent = self.checked_body(FrameUploadSerializer)
        frame, is_new = receive_one(stream, arrival_from(stream, sent))
        return Response(FrameSerializer(frame).data, 201 if is_new else 200)


def arrival_from(stream: Stream, sent: dict[str, Any]) -> Arrival:
    """Read what a `FrameUploadSerializer` has checked."""
    return arrival_of(
        stream,
        sent["image"],
        sent["captured_at"],
        sent["sample"],
        belt_speed_m_s=sent["belt_speed_m_s"],
        clock_correction_s=sent["clock_correction_s"],
        time_source=sent["time_source"],
    )


class FrameOutlines(TenantView):
    serializer_class = OutlinesSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The particles of a frame whose stream measures particle size."""
        frame = self.access.get(Frame, pk)
        return Response(asdict(outlines_of(frame)))


class FrameCorrections(TenantView, ListAPIView[Correction]):
    """People's corrections of a frame's outlines. They stand beside its estimate of record."""

    serializer_class = CorrectionSerializer
    queryset = Correction.across_tenants.none()  # Tells the schema the model, without a request.

    def get_queryset(self) -> QuerySet[Correction]:
        return self.access.get(Frame, self.kwargs["pk"]).corrections.defer("packed")


class SettingAside(TenantView):
    @extend_schema(request=SettingAsideSerializer, responses=FrameSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Take a wrong frame out of every figure. A repeat changes nothing."""
        frame = self.access.get(Frame, pk, Action.CONFIGURE)
        reason = self.checked_body(SettingAsideSerializer)["reason"]
        set_aside(frame, self.access.name, reason)
        return Response(FrameSerializer(frame).data)


class BringingBack(TenantView):
    @extend_schema(request=None, responses=FrameSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Let a frame that was set aside count again. A repeat changes nothing."""
        frame = self.access.get(Frame, pk, Action.CONFIGURE)
        bring_back(frame, self.access.name)
        return Response(FrameSerializer(frame).data)


class SetAsideFrames(TenantView, ListAPIView[Frame]):
    """The frames of a stream that are set aside."""

    serializer_class = FrameSerializer

    def get_queryset(self) -> QuerySet[Frame]:
        return Frame.set_aside_on(self.access.get(Stream, self.kwargs["pk"]))
