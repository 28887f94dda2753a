"""What `beltlab agent` calls, besides sending frames."""

import base64
import zlib
from typing import Any

from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from beltlab.accounts.access import Action
from beltlab.api.serializers import CaptureSerializer
from beltlab.api.views import TenantView
from beltlab.estimates import live
from beltlab.estimates.answering import Answering
from beltlab.estimates.from_agent import Measured, measuring_key, receive_features
from beltlab.frames.intake import described
from beltlab.streams.models import SetupVersion, Stream
from estimators.files.images import MAX_BYTES
from estimators.imaging.measuring import Measurement
from estimators.psd.networks import FIRST_NETWORK

MOST_FRAMES = 200
MOST_FEATURE_BYTES = 2**16
SETUP_PARTS = (
    "mm_per_px",
    "roi",
    "card",
    "mm_per_px_along",
    "dark",
    "flat",
    "outline_weights",
    "sam",
    "particle_model",
    "pretrained",
)
"""The agent of Beltlab 0.1 fails on any other. The recipe names the network."""


class PackedField(serializers.CharField):
    """zlib, then base64."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            packed = base64.b64decode(super().to_internal_value(data), validate=True)
            return zlib.decompressobj().decompress(packed, MOST_FEATURE_BYTES)
        except (ValueError, zlib.error):
            raise serializers.ValidationError("It must be zlib data in base64.") from None

    def run_validators(self, value: Any) -> None:
        """Those of a text do not apply to bytes."""


class MeasuredFrameSerializer(CaptureSerializer):
    sha256 = serializers.RegexField(r"^[0-9a-f]{64}$")
    size_bytes = serializers.IntegerField(min_value=0, max_value=MAX_BYTES)
    name = serializers.CharField(max_length=4096, allow_blank=True, default="")
    recipe = serializers.CharField(max_length=100)
    trouble = serializers.ChoiceField(
        ["dark", "bright", "covered", "blurred"], allow_blank=True, default=""
    )
    features = serializers.DictField(child=PackedField(), default=dict)
    refusals = serializers.DictField(child=serializers.CharField(max_length=500), default=dict)


class FeaturesSerializer(Serializer[None]):
    frames = MeasuredFrameSerializer(many=True, min_length=1, max_length=MOST_FRAMES)  # type: ignore[call-arg]


class ReportSerializer(Serializer[None]):
    version = serializers.CharField(max_length=40, default="")
    local = serializers.BooleanField(default=False)
    network = serializers.IntegerField(
        min_value=FIRST_NETWORK,
        max_value=1000,
        default=FIRST_NETWORK,
        help_text="The newest outline network that the agent can measure with.",
    )
    trouble = serializers.CharField(max_length=500, allow_blank=True, default="")
    waiting = serializers.IntegerField(min_value=0, max_value=10**12, default=0)
    spool_pct = serializers.IntegerField(min_value=0, max_value=1000, default=0)
    rejected = serializers.IntegerField(min_value=0, max_value=10**12, default=0)
    clock_offset_s = serializers.FloatField(min_value=-4e9, max_value=4e9, default=0)
    missing = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**62),
        max_length=1000,
        default=list,
        help_text="Wanted frames whose images the agent no longer has.",
    )


class FeatureUpload(TenantView):
    parser_classes = [JSONParser]

    @extend_schema(request=FeaturesSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """Frames without their images. Each gets its `id`, or the `recipe` to measure it by."""
        stream, sent = self.access.get(Stream, pk, Action.SEND_FRAMES), []
        for item in self.checked(FeaturesSerializer, request.data)["frames"]:
            measurement = Measurement(
                *(item.pop(name) for name in ("features", "refusals", "trouble"))
            )
            named = sorted([*measurement.features, *measurement.refusals])
            said = (
                item.pop("recipe")
                if named == sorted(stream.quantities)
                else item.pop("recipe") and ""
            )
            frame = described(
                stream, item.pop("captured_at"), sample_code=item.pop("sample"), **item
            )
            sent.append(Measured(frame, said, measurement))
        return Response({"frames": receive_features(stream, sent)})


class Heartbeat(TenantView):
    parser_classes = [JSONParser]

    @extend_schema(request=ReportSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """The agent's health in; the time, the latest values and the images that are wanted out."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        report = self.checked(ReportSerializer, request.data)
        missing = report.pop("missing")
        wanted, now = live.hear_agent(stream, report, missing), timezone.now()
        answer = {
            "time_zone": stream.plant.time_zone,
            "recipe": measuring_key(stream.setup_at(now), Answering(stream).needs_at(now)),
            "wanted": [
                {"id": f.pk, "captured_at": f.stated_at, "sha256": f.sha256} for f in wanted
            ],
            "has_image": stream.frames.exclude(image="").exists(),
            "values": {value.quantity: value.as_json() for value in live.latest_values(stream)},
        }
        return Response(answer | {"time": timezone.now()})


class AgentSetup(TenantView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """A version of a stream's set-up, with its files in base64."""
        camera = self.access.get(SetupVersion, pk, Action.SEND_FRAMES).camera
        parts = {}
        for name in SETUP_PARTS:
            value = getattr(camera, name)
            parts[name] = base64.b64encode(value).decode() if isinstance(value, bytes) else value
        return Response(parts)
