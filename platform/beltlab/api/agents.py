"""What `beltlab agent` calls, besides sending frames.

`beltlab.agent_messages` has the messages. The serializers here check what comes in.
"""

from dataclasses import replace
from http import HTTPStatus
from typing import Any

import msgspec
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.agent_messages import (
    MAX_TROUBLE_LENGTH,
    AgentReport,
    GraphsMessage,
    HeartbeatAnswer,
    SetupMessage,
)
from beltlab.api.bundles import MOST_BUNDLED
from beltlab.api.fields import PackedField
from beltlab.api.frames import CaptureSerializer
from beltlab.api.tenant_view import TenantView
from beltlab.estimates.camera_links import link_of, record_agent_report, wanted_images
from beltlab.estimates.from_agent import FrameFromAgent, measuring_key_at, receive_features
from beltlab.frames.capture import MOST_CORRECTION_S
from beltlab.frames.intake import new_frame
from beltlab.frames.models import TROUBLE_LENGTH
from beltlab.quality.live import latest_values
from beltlab.streams.models import SetupVersion, Stream
from estimators.files.images import MAX_BYTES, MAX_PIXELS
from estimators.imaging.camera import NEWEST_NETWORK
from estimators.imaging.measuring import Measurement
from estimators.psd.networks import FIRST_NETWORK, network_of
from estimators.psd.portable.files import name_of_graphs

MOST_FRAMES = 200
TOO_OLD_FOR_MARKS = (
    "This agent cannot measure in a polygon or correct a perspective. "
    "Upgrade it, or run it without --local."
)


class MeasuredFrameSerializer(CaptureSerializer):
    sha256 = serializers.RegexField(r"^[0-9a-f]{64}$")
    size_bytes = serializers.IntegerField(min_value=0, max_value=MAX_BYTES)
    name = serializers.CharField(max_length=4096, allow_blank=True, default="")
    recipe = serializers.CharField(max_length=100, source="measuring_key")
    # No fixed choice, since a newer agent may know more kinds.
    trouble = serializers.SlugField(max_length=TROUBLE_LENGTH, allow_blank=True, default="")
    features = serializers.DictField(child=PackedField(), default=dict)
    refusals = serializers.DictField(child=serializers.CharField(max_length=500), default=dict)
    image_size = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_PIXELS),
        min_length=2,
        max_length=2,
        allow_null=True,
        default=None,
        help_text="Width and height, in pixels.",
    )


class FeaturesSerializer(serializers.Serializer[None]):
    frames = MeasuredFrameSerializer(many=True, min_length=1, max_length=MOST_FRAMES)  # type: ignore[call-arg]


@extend_schema_serializer(component_name="Report")
class AgentReportSerializer(serializers.Serializer[None]):
    version = serializers.CharField(max_length=40, default="")
    local = serializers.BooleanField(default=False)
    network = serializers.IntegerField(
        min_value=FIRST_NETWORK,
        max_value=1000,
        default=FIRST_NETWORK,
        help_text="The newest outline network that the agent can measure with.",
    )
    trouble = serializers.CharField(max_length=MAX_TROUBLE_LENGTH, allow_blank=True, default="")
    waiting = serializers.IntegerField(min_value=0, max_value=10**12, default=0)
    spool_pct = serializers.IntegerField(min_value=0, max_value=1000, default=0)
    rejected = serializers.IntegerField(min_value=0, max_value=10**12, default=0)
    clock_offset_s = serializers.FloatField(
        min_value=-MOST_CORRECTION_S, max_value=MOST_CORRECTION_S, default=0
    )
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
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        sent = self.checked_body(FeaturesSerializer)["frames"]
        frames = [_frame_from_agent(stream, fields) for fields in sent]
        receipts = receive_features(stream, frames)
        return Response({"frames": msgspec.to_builtins(receipts)})


def _frame_from_agent(stream: Stream, sent: dict[str, Any]) -> FrameFromAgent:
    frame = new_frame(
        stream,
        sent["captured_at"],
        sha256=sent["sha256"],
        size_bytes=sent["size_bytes"],
        name=sent["name"],
        sample_code=sent["sample"],
        clock_correction_s=sent["clock_correction_s"],
        belt_speed_m_s=sent["belt_speed_m_s"],
        time_source=sent["time_source"],
    )
    if sent["image_size"]:
        frame.width_px, frame.height_px = sent["image_size"]
    measurement = Measurement(sent["features"], sent["refusals"], sent["trouble"])
    return FrameFromAgent(frame, sent["measuring_key"], measurement)


class Heartbeat(TenantView):
    parser_classes = [JSONParser]

    @extend_schema(request=AgentReportSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """The agent's health in; the time, the latest values and the images that are wanted out."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        report = AgentReport(**self.checked_body(AgentReportSerializer))
        # First, since the measuring key depends on the network that the agent reports.
        record_agent_report(stream, report)
        answer = HeartbeatAnswer(
            time_zone=stream.plant.time_zone,
            measuring_key=measuring_key_at(stream, timezone.now()),
            wanted=wanted_images(stream),
            has_image=stream.frames.exclude(image="").exists(),
            values={value.quantity: value.as_json() for value in latest_values(stream)},
            most_bundled=MOST_BUNDLED,
            time=timezone.now(),  # Last, since the agent sets its clock by it.
        )
        return Response(msgspec.to_builtins(answer))


def _has_first_agent(stream: Stream) -> bool:
    """Tell whether it is that of Beltlab 0.1, which knows no marks and only the first network."""
    return bool(link_of(stream).agent_report.get("network") == FIRST_NETWORK)


class NetworkQuerySerializer(serializers.Serializer[None]):
    network = serializers.IntegerField(
        min_value=FIRST_NETWORK,
        max_value=NEWEST_NETWORK,
        default=None,
        help_text="The outline network that the measuring key names.",
    )


class AgentSetup(TenantView):
    query_serializer = NetworkQuerySerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """A version of a stream's set-up, with its files in base64.

        With `network`, it names that network's `graphs` in place of its outline weights.
        """
        version = self.access.get(SetupVersion, pk, Action.SEND_FRAMES)
        network = self.query["network"]
        camera = version.camera
        if camera.has_marks and _has_first_agent(version.stream):
            return Response({"detail": TOO_OLD_FOR_MARKS}, HTTPStatus.CONFLICT)
        message = SetupMessage.from_setup(camera)
        if network:
            graphs = name_of_graphs(network, camera.outline_weights)
            message = msgspec.structs.replace(message, outline_weights=None, graphs=graphs)
        return Response(msgspec.to_builtins(message))


class AgentGraphs(TenantView):
    query_serializer = NetworkQuerySerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """A set-up's outline network with its weights, as a file of ONNX graphs in base64."""
        from estimators.psd.portable.writing import write_graphs  # It loads torch.

        camera = self.access.get(SetupVersion, pk, Action.SEND_FRAMES).camera
        network = self.query["network"] or NEWEST_NETWORK
        file = write_graphs(network_of(replace(camera, network=network)), camera.outline_weights)
        return Response(msgspec.to_builtins(GraphsMessage(file=file)))
