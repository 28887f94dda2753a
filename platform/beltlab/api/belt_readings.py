"""What a plant's own signals say of a belt: whether it runs, how fast, and what it carries."""

from http import HTTPStatus

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.agent_messages import MOST_BELT_READINGS, BeltReading
from beltlab.api.fields import LocalDateTimeField
from beltlab.api.tenant_view import TenantView
from beltlab.estimates.reading_intake import receive_readings
from beltlab.frames.capture import in_utc
from beltlab.streams.models import Stream


class BeltReadingSerializer(serializers.Serializer[None]):
    starts_at = LocalDateTimeField()
    ends_at = LocalDateTimeField(help_text="At most 60 s later.")
    running = serializers.BooleanField(allow_null=True, default=None)
    speed_m_s = serializers.FloatField(allow_null=True, default=None)
    mass_kg = serializers.FloatField(
        allow_null=True, default=None, help_text="What crossed the belt scale in that time."
    )


class BeltReadingsSerializer(serializers.Serializer[None]):
    readings = BeltReadingSerializer(many=True, min_length=1, max_length=MOST_BELT_READINGS)  # type: ignore[call-arg]


class ReadingsReceiptSerializer(serializers.Serializer[None]):
    stored = serializers.IntegerField(help_text="How many of the readings were new.")


class BeltReadingUpload(TenantView):
    parser_classes = [JSONParser]

    @extend_schema(
        request=BeltReadingsSerializer,
        responses={201: ReadingsReceiptSerializer, 200: ReadingsReceiptSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Readings of a belt's signals, which must not overlap. A repeat counts once."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        zone = stream.plant.zone
        readings = [
            BeltReading(
                starts_at=in_utc(sent["starts_at"], zone),
                ends_at=in_utc(sent["ends_at"], zone),
                running=sent["running"],
                speed_m_s=sent["speed_m_s"],
                mass_kg=sent["mass_kg"],
            )
            for sent in self.checked_body(BeltReadingsSerializer)["readings"]
        ]
        stored = receive_readings(stream, readings)
        return Response({"stored": stored}, HTTPStatus.CREATED if stored else HTTPStatus.OK)
