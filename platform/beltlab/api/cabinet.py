"""A cabinet's reference piece, and its checks."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.accounts.models import NAME_LENGTH
from beltlab.api.fields import LocalDateTimeField
from beltlab.api.tenant_view import TenantView
from beltlab.estimates.cabinet import cabinet_status, finding_at
from beltlab.estimates.reference_piece import check_cabinet, name_piece
from beltlab.streams.models import CabinetCheck, Stream
from estimators.learning.reference import CabinetFinding, CabinetState


class ReferencePieceSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=NAME_LENGTH)
    content_pct = serializers.FloatField()


class CheckUploadSerializer(serializers.Serializer[None]):
    image = serializers.FileField()
    captured_at = LocalDateTimeField(default=None, help_text="The default is now.")


class CabinetCheckSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    captured_at = serializers.DateTimeField()
    state = serializers.ChoiceField([state.value for state in CabinetState])
    reason = serializers.CharField(help_text="Why it is out of order or unjudged.")
    content_pct = serializers.FloatField()
    reading_pct = serializers.FloatField(allow_null=True, help_text="Without the correction.")


class CabinetSerializer(serializers.Serializer[Any]):
    piece = ReferencePieceSerializer(allow_null=True)
    last_check = CabinetCheckSerializer(allow_null=True)
    due_at = serializers.DateTimeField(allow_null=True, help_text="Of the next check.")
    doubt = serializers.CharField(help_text="Why no verdict is firm. Empty if all is well.")


def _check_fields(check: CabinetCheck, finding: CabinetFinding) -> dict[str, object]:
    return {
        "id": check.pk,
        "captured_at": check.taken_at,
        "state": finding.state.value,
        "reason": finding.reason,
        "content_pct": check.piece.content_pct,
        "reading_pct": finding.reading_pct,
    }


class Cabinet(TenantView):
    serializer_class = CabinetSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The reference piece, its last check, and whether the cabinet is in doubt now."""
        status = cabinet_status(self.access.get(Stream, pk), timezone.now())
        last_check = None
        if status.check and status.finding:
            last_check = _check_fields(status.check, status.finding)
        fields = {
            "piece": status.piece,
            "last_check": last_check,
            "due_at": status.due_at,
            "doubt": status.doubt,
        }
        return Response(CabinetSerializer(fields).data)


class ReferencePieceNaming(TenantView):
    @extend_schema(request=ReferencePieceSerializer, responses={201: ReferencePieceSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Put a new piece in use or, under the name of the one in use, correct its content."""
        stream = self.access.get(Stream, pk, Action.CONFIGURE)
        sent = self.checked_body(ReferencePieceSerializer)
        piece = name_piece(stream, sent["name"], sent["content_pct"], self.access.name)
        return Response(ReferencePieceSerializer(piece).data, 201)


class CheckUpload(TenantView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=CheckUploadSerializer,
        responses={201: CabinetCheckSerializer, 200: CabinetCheckSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Check the cabinet by a photo of its reference piece: 201, or 200 for a repeat."""
        stream = self.access.get(Stream, pk, Action.SEND_FRAMES)
        sent = self.checked_body(CheckUploadSerializer)
        check, is_new = check_cabinet(stream, sent["image"], self.access.name, sent["captured_at"])
        fields = _check_fields(check, finding_at(check, check.taken_at))
        return Response(CabinetCheckSerializer(fields).data, 201 if is_new else 200)
