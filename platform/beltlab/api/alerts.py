"""Alerts, for a control system that asks rather than being called."""

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.alerts.episodes import STATES, acknowledge, list_alerts
from beltlab.alerts.models import Alert
from beltlab.alerts.photos import photo_of
from beltlab.api.tenant_view import TenantView


class AlertSerializer(serializers.ModelSerializer[Alert]):
    kind = serializers.CharField(help_text=f"One of {', '.join(Alert.Kind.values)}.")
    simulated = serializers.BooleanField(source="organisation.simulated")
    photo_url = serializers.CharField(allow_null=True)

    class Meta:
        model = Alert
        exclude = ["organisation", "subject", "title_message", "detail_message"]


class AlertQuerySerializer(serializers.Serializer[None]):
    plant = serializers.IntegerField(required=False)
    state = serializers.ChoiceField(list(STATES), required=False)


class AlertList(TenantView, ListAPIView[Alert]):
    serializer_class = AlertSerializer
    query_serializer = AlertQuerySerializer

    def get_queryset(self) -> QuerySet[Alert]:
        self.access.require_anywhere(Action.VIEW)
        alerts = list_alerts(self.access, self.query.get("plant"), self.query.get("state", ""))
        return alerts.select_related("organisation")


class AlertAcknowledgement(TenantView):
    @extend_schema(request=None, responses=AlertSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Say that someone has seen it. A repeat changes nothing."""
        alert = self.access.get(Alert, pk, Action.ACKNOWLEDGE)
        acknowledge(alert, self.access.name)
        return Response(AlertSerializer(alert).data)


class AlertPhoto(TenantView):
    @extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The photo of a lump. 404 for other alerts, and while the image is still in the plant."""
        jpeg = photo_of(self.access.get(Alert, pk))
        if jpeg is None:
            raise Http404("This alert has no photo on the server.")
        return HttpResponse(jpeg, "image/jpeg")
