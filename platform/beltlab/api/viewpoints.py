"""A stream's region, scale and perspective, and a hand-held photo's own."""

from typing import Any

import msgspec
from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.accounts.audit import audit
from beltlab.api.tenant_view import TenantView
from beltlab.frames.image_sizes import tied_to_latest_size
from beltlab.frames.models import Frame
from beltlab.frames.own_scale import set_own_scale
from beltlab.frames.setup_checks import check_workable
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.setups import change_setup
from estimators.errors import BadInput
from estimators.imaging.camera import Box, displacing
from estimators.imaging.marked import KnownObject, ObjectKind, Polygon, Rectangle, check_polygon

_TYPES = {"polygon": Polygon, "rectangle": Rectangle, "known_objects": tuple[KnownObject, ...]}


def _points(**options: Any) -> serializers.ListField:
    point = serializers.ListField(child=serializers.FloatField(), min_length=2, max_length=2)
    return serializers.ListField(child=point, help_text="Each is [x, y], in pixels.", **options)


class KnownObjectSerializer(serializers.Serializer[None]):
    kind = serializers.ChoiceField([kind.value for kind in ObjectKind])
    ends = _points(min_length=2, max_length=2)
    size_mm = serializers.FloatField()


class RectangleSerializer(serializers.Serializer[None]):
    corners = _points(min_length=4, max_length=4)
    width_mm = serializers.FloatField(help_text="From the first corner to the second.")
    length_mm = serializers.FloatField()


class OwnScaleSerializer(serializers.Serializer[None]):
    known_objects = KnownObjectSerializer(many=True)
    polygon = _points(required=False, allow_null=True)


class ViewpointSerializer(OwnScaleSerializer):
    known_objects = KnownObjectSerializer(many=True, required=False, allow_null=True)
    rectangle = RectangleSerializer(required=False, allow_null=True)
    roi = serializers.ListField(child=serializers.IntegerField(), required=False, allow_null=True)
    mm_per_px = serializers.FloatField(required=False, allow_null=True)
    whole_past = serializers.BooleanField(default=False, write_only=True)
    region_mm_per_px = serializers.FloatField(read_only=True, help_text="Once it is rectified.")
    valid_from = serializers.DateTimeField(
        read_only=True, allow_null=True, help_text="`whole_past` stops short of thinned time."
    )
    made_by = serializers.CharField(read_only=True, help_text="Of a photo's own scale.")


def _checked(body: dict[str, Any]) -> dict[str, Any]:
    """Turn the marks into their types. What is absurd raises `BadInput`."""
    checked = dict(body)
    for name, kind in _TYPES.items():
        if body.get(name) is None:
            continue
        try:
            checked[name] = msgspec.convert(body[name], kind) or None
        except msgspec.ValidationError as error:
            raise BadInput(str(error.__cause__ or error)) from None
    if checked.get("polygon"):
        check_polygon(checked["polygon"])
    if body.get("roi") is not None:
        checked["roi"] = Box.parse(",".join(map(str, body["roi"])))
    return checked


def _described(setup: SetupVersion) -> Response:
    pixel_mm = setup.camera_without_files.pixel_mm
    values = vars(setup) | {"region_mm_per_px": pixel_mm[0] if pixel_mm else None}
    return Response(ViewpointSerializer(values).data)  # type: ignore[arg-type]


class StreamViewpoint(TenantView):
    parser_classes = [JSONParser]
    serializer_class = ViewpointSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The stream's region, scale and perspective."""
        return _described(self.access.get(Stream, pk).current_setup)

    def post(self, request: Request, pk: int) -> Response:
        """Change the parts that are given. Each takes the place of other ways to say the same."""
        stream = self.access.get(Stream, pk, Action.CONFIGURE)
        changes = displacing(_checked(self.checked_body(ViewpointSerializer)))
        whole_past = changes.pop("whole_past")
        changes, since = tied_to_latest_size(stream, changes)
        check_workable(stream, changes)
        with transaction.atomic():
            audit(self.access.name, f"Saved the set-up of {stream}.", stream.plant_id)
            change_setup(stream, changes, whole_past, since)
        return _described(stream.current_setup)


class FrameScale(TenantView):
    parser_classes = [JSONParser]
    serializer_class = ViewpointSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The frame's region, scale and perspective: its own, or else its stream's."""
        return _described(self.access.get(Frame, pk).setup)

    @extend_schema(request=OwnScaleSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Set or mend a hand-held photo's own scale. It is then estimated again.

        A device may give a photo its first scale, and repeat that. It may not change one.
        """
        frame = self.access.get(Frame, pk, Action.SEND_FRAMES)
        marks = _checked(self.checked_body(OwnScaleSerializer))
        may_change = self.access.may(Action.CHANGE_SCALE, frame.stream.plant_id)
        objects = marks["known_objects"]
        set_own_scale(frame, objects, marks.get("polygon"), self.access.name, may_change)
        return _described(frame.setup)
