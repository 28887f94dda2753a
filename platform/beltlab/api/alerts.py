"""Alerts, for a control system that asks rather than being called."""

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.alerts.episodes import STATES, acknowledge, listed
from beltlab.alerts.models import Alert
from beltlab.api.views import View


class AlertSerializer(serializers.ModelSerializer[Alert]):
    kind = serializers.CharField(help_text=f"One of {', '.join(Alert.Kind.values)}.")
    simulated = serializers.BooleanField(source="organisation.simulated")

    class Meta:
        model = Alert
        exclude = ["organisation", "subject"]


class AlertQuerySerializer(serializers.Serializer[None]):
    plant = serializers.IntegerField(required=False)
    state = serializers.ChoiceField(list(STATES), required=False)


@extend_schema(parameters=[AlertQuerySerializer])
class Alerts(View, ListAPIView[Alert]):
    serializer_class = AlertSerializer

    def get_queryset(self) -> QuerySet[Alert]:
        self.access.require_anywhere(Action.VIEW)
        wanted = self.checked(AlertQuerySerializer, self.request.query_params)
        alerts = listed(self.access, wanted.get("plant"), wanted.get("state", ""))
        return alerts.select_related("organisation")


class Acknowledgement(View):
    @extend_schema(request=None, responses=AlertSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Say that someone has seen it. A repeat changes nothing."""
        alert = self.access.get(Alert, pk, Action.ACKNOWLEDGE)
        acknowledge(alert, self.access.name)
        return Response(AlertSerializer(alert).data)


urlpatterns = [
    path("alerts/", Alerts.as_view(), name="alerts"),
    path("alerts/<int:pk>/acknowledgement/", Acknowledgement.as_view(), name="acknowledgement"),
]
