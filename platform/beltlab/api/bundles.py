"""Several small images in one request, as an agent sends them when it has a backlog."""

from http import HTTPStatus
from typing import Any

import msgspec
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.agent_messages import ImageReceipt
from beltlab.api.frames import FrameUploadSerializer, arrival_from
from beltlab.api.tenant_view import TenantView
from beltlab.frames.intake import Arrival, NotNow, Received, receive_many
from beltlab.runtime.rates import limit_frames
from beltlab.streams.models import Stream
from estimators.errors import BadInput

MOST_BUNDLED = 32
MOST_BUNDLE_MB = 8


class BundleSerializer(serializers.Serializer[None]):
    # Each image is checked by itself later, so that a bad one fails alone.
    images = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), min_length=1, max_length=MOST_BUNDLED
    )
    captures = serializers.JSONField(
        help_text="A JSON list, with the other fields of a single frame for each image."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        captures = serializers.ListField(child=serializers.DictField())
        if len(captures.run_validation(attrs["captures"])) != len(attrs["images"]):
            raise serializers.ValidationError("Give one capture for each image.")
        if sum(image.size for image in attrs["images"]) > MOST_BUNDLE_MB * 2**20:
            message = f"A bundle holds at most {MOST_BUNDLE_MB} MB. Send large images one by one."
            raise serializers.ValidationError(message)
        return attrs


class BundleUpload(TenantView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=BundleSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Store images. Each gets the `status` that it would get alone, and `id` or `detail`."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        sent = self.checked_body(BundleSerializer)
        too_many = limit_frames(request, self.access, len(sent["images"]))
        if too_many:
            return too_many

        read = _read_each(stream, sent)
        arrivals = [item for item in read if isinstance(item, Arrival)]
        outcomes = dict(zip(arrivals, receive_many(stream, arrivals), strict=True))
        in_order = [outcomes[item] if isinstance(item, Arrival) else item for item in read]
        receipts = [_receipt(outcome) for outcome in in_order]
        return Response({"frames": msgspec.to_builtins(receipts)})


def _read_each(stream: Stream, sent: dict[str, Any]) -> list[Arrival | BadInput]:
    single_frame = FrameUploadSerializer()
    read: list[Arrival | BadInput] = []
    for image, capture in zip(sent["images"], sent["captures"], strict=True):
        try:
            fields = single_frame.run_validation(capture | {"image": image})
            read.append(arrival_from(stream, fields))
        except serializers.ValidationError as error:
            read.append(BadInput(_in_words(error)))
        except BadInput as reason:
            read.append(reason)
    return read


def _in_words(error: serializers.ValidationError) -> str:
    by_field = serializers.as_serializer_error(error)
    return " ".join(f"{field}: {' '.join(reasons)}" for field, reasons in by_field.items())


def _receipt(outcome: Received | BadInput) -> ImageReceipt:
    if isinstance(outcome, NotNow):
        return ImageReceipt(status=outcome.status, detail=str(outcome), wait_s=outcome.wait_s)
    if isinstance(outcome, BadInput):
        return ImageReceipt(status=HTTPStatus.BAD_REQUEST, detail=str(outcome))
    status = HTTPStatus.CREATED if outcome.is_new else HTTPStatus.OK
    return ImageReceipt(status=status, frame_id=outcome.frame.pk)
