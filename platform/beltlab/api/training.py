"""Training runs."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.api.views import TenantView
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices
from beltlab.training.models import TrainingRun
from beltlab.training.runs import MOST_SEED, cancel, start_run
from estimators.errors import BadInput
from estimators.quantity import RECIPES


class TrainingStartSerializer(serializers.Serializer[None]):
    quantity = serializers.ChoiceField(quantity_choices())
    recipe = serializers.ChoiceField(RECIPES, default="auto")
    seed = serializers.IntegerField(min_value=0, max_value=MOST_SEED, default=0)
    since = serializers.DateField(default=None, help_text="The first day of samples.")
    until = serializers.DateField(default=None, help_text="The last day of samples.")
    material = serializers.CharField(
        default="", help_text="Its name. By default, the one on the stream now."
    )


class TrainingRunSerializer(serializers.ModelSerializer[TrainingRun]):
    model_version = serializers.IntegerField(source="version_id", allow_null=True)
    figures = serializers.JSONField(source="version.figures", allow_null=True)

    class Meta:
        model = TrainingRun
        fields = [
            *("id", "stream", "quantity", "recipe", "seed", "state", "progress_pct", "message"),
            *("model_version", "figures", "created_at"),
        ]


class Start(TenantView):
    @extend_schema(request=TrainingStartSerializer, responses={201: TrainingRunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Train a model from the stream's samples. A first model that passes goes live."""
        stream = self.access.get(Stream, pk, Action.TRAIN)
        sent = self.checked(TrainingStartSerializer, request.data)
        if name := sent.pop("material"):
            if not (material := Material.objects.filter(name__iexact=name).first()):
                raise BadInput(f"No stream or batch carries the material '{name}'. Check its name.")
            sent["material_id"] = material.pk
        return Response(
            TrainingRunSerializer(start_run(stream, started_by=self.access.name, **sent)).data, 201
        )


class Detail(TenantView):
    serializer_class = TrainingRunSerializer

    def get(self, request: Request, pk: int) -> Response:
        return Response(self.get_serializer(self.access.get(TrainingRun, pk)).data)


class Cancellation(TenantView):
    @extend_schema(request=None, responses=TrainingRunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """A run that has ended stays as it is."""
        cancel(run := self.access.get(TrainingRun, pk, Action.TRAIN), self.access.name)
        run.refresh_from_db()
        return Response(TrainingRunSerializer(run).data)


urlpatterns = [
    path("streams/<int:pk>/training-runs/", Start.as_view()),
    path("training-runs/<int:pk>/", Detail.as_view()),
    path("training-runs/<int:pk>/cancellation/", Cancellation.as_view()),
]
