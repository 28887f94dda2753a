"""Alerts, for a control system that asks rather than being called."""

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.alerts.episodes import STATES, acknowledge, listed
from beltlab.alerts.models import Alert
from beltlab.alerts.photos import photo_of
from beltlab.api.views import TenantView


class AlertSerializer(serializers.ModelSerializer[Alert]):
    kind = serializers.CharField(help_text=f"One of {', '.join(Alert.Kind.values)}.")
    simulated = serializers.BooleanField(source="organisation.simulated")
    photo_url = serializers.CharField(allow_null=True)

    class Meta:
        model = Alert
        exclude = ["organisation", "subject"]


class AlertQuerySerializer(serializers.Serializer[None]):
    plant = serializers.IntegerField(required=False)
    state = serializers.ChoiceField(list(STATES), required=False)


@extend_schema(parameters=[AlertQuerySerializer])
class Alerts(TenantView, ListAPIView[Alert]):
    serializer_class = AlertSerializer

    def get_queryset(self) -> QuerySet[Alert]:
        self.access.require_anywhere(Action.VIEW)
        wanted = self.checked(AlertQuerySerializer, self.request.query_params)
        alerts = listed(self.access, wanted.get("plant"), wanted.get("state", ""))
        return alerts.select_related("organisation")


class Acknowledgement(TenantView):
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


urlpatterns = [
    path("alerts/<int:pk>/photo/", AlertPhoto.as_view(), name="alert-photo"),
    path("alerts/", Alerts.as_view(), name="alerts"),
    path("alerts/<int:pk>/acknowledgement/", Acknowledgement.as_view(), name="acknowledgement"),
]
